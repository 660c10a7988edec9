import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { PlanStep } from '../../core/events.js';
import { pluralise } from '../format.js';
import type { PlanVersion, TracedTask } from '../types.js';
import { ArrowKeys, Panel, Tabs } from './parts.js';
import { useReport } from './selection.js';

const authors: Record<string, string> = {
  caller: 'from the caller',
  template: 'from a template',
  learned: 'from a learned template',
  model: 'written by the model',
  mode: 'as the mode needs no plan',
};
const statusMarks = {
  pending: '○',
  running: '▶',
  waiting: '◔',
  completed: '✓',
  failed: '✗',
  skipped: '–',
  unknown: '?',
  compensated: '↩',
};

export function PlanPanel(): VNode {
  const { tasks } = useReport().report;
  // Without a `version`, the panel follows the latest.
  const [chosen, choose] = useState<{ taskId?: string; version?: number }>({});
  const task = tasks.find(({ id }) => id === chosen.taskId) ?? tasks[0];
  const latest = task.plans.length - 1;
  const version = chosen.version ?? latest;
  const plan = task.plans[version];
  const controls = (
    <>
      {tasks.length > 1 && (
        <select
          aria-label="Agent"
          value={task.id}
          onChange={({ currentTarget }) => choose({ taskId: currentTarget.value })}
        >
          {tasks.map(({ id, agent, path }) => (
            <option key={id} value={id}>
              {path ? `${agent} (${path})` : agent}
            </option>
          ))}
        </select>
      )}
      {latest > 0 && (
        <Tabs
          name="Version"
          options={Object.fromEntries(
            task.plans.map((_, index) => [index, index === 0 ? 'First plan' : `Revision ${index}`]),
          )}
          value={`${version}`}
          choose={(index) => choose({ taskId: task.id, version: Number(index) === latest ? undefined : Number(index) })}
        />
      )}
    </>
  );
  return (
    <Panel title="Plan" controls={controls}>
      {plan ? (
        <Graph key={task.id} task={task} plan={plan} version={version} />
      ) : (
        <p class="caption">There is no plan.</p>
      )}
    </Panel>
  );
}

function Graph({ task, plan, version }: { task: TracedTask; plan: PlanVersion; version: number }): VNode {
  const { opens } = useReport();
  const [focused, setFocused] = useState<string>();
  const canvas = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => revealTrouble(canvas.current?.parentElement), []);

  const { spots, width, height } = layOut(plan.steps);
  const byId = new Map(spots.map((spot) => [spot.step.id, spot]));
  const earlier = new Set(task.plans[version - 1]?.steps.map(({ id }) => id));
  const edges = spots.flatMap((to) => to.step.needs.flatMap((id) => byId.get(id) ?? []).map((from) => ({ from, to })));
  const draw = (shown: typeof edges): string => shown.map(({ from, to }) => edgePath(from, to)).join('');

  const nodes = spots.map(({ x, y, step: { id, kind, label, status, needs, forEach } }) => {
    const isNew = version > 0 && !earlier.has(id);
    const after = needs.length > 0 ? `, after ${needs.slice(0, 10).join(', ')}` : '';
    return (
      <button
        type="button"
        key={id}
        class={`node ${status}`}
        aria-label={`${id}, ${kind} step, ${status}${isNew ? ', new' : ''}${after}`}
        title={`${id}: ${label} (${status})`}
        style={{ left: `${x}px`, top: `${y}px`, width: `${nodeSize.width}px`, height: `${nodeSize.height}px` }}
        onFocus={() => setFocused(id)}
        onClick={opens({ kind: 'step', taskId: task.id, stepId: id, version })}
      >
        <b>
          <i>{statusMarks[status]}</i>
          {id}
        </b>
        <span>{forEach ? `each: ${label}` : label}</span>
        {isNew && <em>new</em>}
      </button>
    );
  });
  const dropped = [...earlier].filter((id) => !byId.has(id));
  const caption = [
    `${pluralise(plan.steps.length, 'step')}, ${authors[plan.origin] ?? plan.origin}.`,
    dropped.length > 0 && `Dropped: ${dropped.slice(0, 10).join(', ')}${dropped.length > 10 ? ' and more' : ''}.`,
    spots.some(({ crowded }) => crowded) && 'In a layer of several columns, lines show for the step in focus.',
    plan.cause && `Cause (${plan.cause}): ${plan.reason}`,
  ];
  return (
    <>
      <ArrowKeys class="graph" label="Steps">
        <div class="canvas" ref={canvas} style={{ width: `${width}px`, height: `${height}px` }}>
          <svg aria-hidden="true">
            <path class="edges" d={draw(edges.filter(({ from, to }) => !from.crowded && !to.crowded))} />
            <path
              class="edges focused"
              d={draw(edges.filter(({ from, to }) => from.step.id === focused || to.step.id === focused))}
            />
          </svg>
          {nodes}
        </div>
      </ArrowKeys>
      <p class="caption">{caption.filter(Boolean).join(' ')}</p>
    </>
  );
}

/** In a wide plan, the trouble would be out of sight. */
function revealTrouble(graph?: HTMLElement | null): void {
  const left = graph?.querySelector<HTMLElement>('.node:is(.failed, .unknown, .waiting, .running)')?.offsetLeft ?? 0;
  if (graph && left > graph.clientWidth - nodeSize.width)
    graph.scrollTo(left - (graph.clientWidth - nodeSize.width) / 2, 0);
}

const nodeSize = { width: 148, height: 46 };
const gap = { layer: 36, wrapped: 8, row: 10, margin: 14 };
const maxRows = 8;

interface GraphNode<Step> {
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
function layOut<Step extends PlanStep>(steps: Step[]): { spots: GraphNode<Step>[]; width: number; height: number } {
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
function edgePath(from: GraphNode<unknown>, to: GraphNode<unknown>): string {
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
