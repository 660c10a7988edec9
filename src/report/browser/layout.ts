import type { PlanStep } from '../../core/events.js';

export const nodeSize = { width: 148, height: 46 };
const gap = { layer: 36, wrapped: 8, row: 10, margin: 14 };
const maxRows = 8;

export interface GraphNode<Step> {
  step: Step;
  x: number;
  y: number;
  /** Its layer takes several columns, so that lines to it would cross its neighbours. */
  crowded: boolean;
}

/** Each step goes one layer after the last that it needs. */
function layersOf<Step extends PlanStep>(steps: Step[]): Step[][] {
  const dependents = new Map(steps.map(({ id }): [string, Step[]] => [id, []]));
  const missing = new Map(
    steps.map((step) => [step, step.needs.filter((id) => dependents.get(id)?.push(step)).length]),
  );
  const layers: Step[][] = [];
  for (let layer = steps.filter((step) => missing.get(step) === 0); layer.length > 0; ) {
    layers.push(layer);
    layer = layer
      .flatMap(({ id }) => dependents.get(id) ?? [])
      .filter((step) => missing.set(step, (missing.get(step) ?? 0) - 1).get(step) === 0);
  }
  // A revision can reuse the ID that a step which it keeps had needed, and so close a loop.
  const looped = steps.filter((step) => missing.get(step) !== 0);
  return looped.length > 0 ? [...layers, looped] : layers;
}

/** From left to right, in reading order. */
export function layOut<Step extends PlanStep>(
  steps: Step[],
): { spots: GraphNode<Step>[]; width: number; height: number } {
  const layers = layersOf(steps);
  const rows = Math.min(
    maxRows,
    layers.reduce((max, layer) => Math.max(max, layer.length), 1),
  );
  const [across, down] = [nodeSize.width + gap.wrapped, nodeSize.height + gap.row];
  let left = gap.margin;
  const spots = layers.flatMap((layer) => {
    const x = left;
    const top = gap.margin + (Math.max(0, rows - layer.length) * down) / 2;
    left += Math.ceil(layer.length / rows) * across - gap.wrapped + gap.layer;
    return layer.map((step, index) => ({
      step,
      x: x + Math.floor(index / rows) * across,
      y: top + (index % rows) * down,
      crowded: layer.length > rows,
    }));
  });
  return { spots, width: left - gap.layer + gap.margin, height: rows * down - gap.row + 2 * gap.margin };
}

/** An SVG path with an arrowhead. A line that skips a layer bends around the steps between. */
export function edgePath(from: GraphNode<unknown>, to: GraphNode<unknown>): string {
  const [x1, y1, x2, y2] = [
    from.x + nodeSize.width,
    from.y + nodeSize.height / 2,
    to.x - 1,
    to.y + nodeSize.height / 2,
  ];
  const bend = gap.layer / 2;
  const head = `m-5 -4l5 4l-5 4`;
  if (x2 - x1 <= gap.layer) return `M${x1} ${y1}C${x1 + bend} ${y1} ${x2 - bend - 4} ${y2} ${x2} ${y2}${head}`;
  const lane = y1 + ((y2 < y1 ? -1 : 1) * (nodeSize.height + gap.row)) / 2;
  const leave = `M${x1} ${y1}C${x1 + bend} ${y1} ${x1 + bend} ${lane} ${x1 + gap.layer} ${lane}`;
  return `${leave}H${x2 - gap.layer}C${x2 - bend} ${lane} ${x2 - bend} ${y2} ${x2} ${y2}${head}`;
}
