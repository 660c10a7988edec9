import { pluralise } from '../format.js';
import type { TracedStep, TracedTask } from '../types.js';
import type { Details } from './details.js';
import { choices, el, fill, type Part, panel, withArrowKeys, withStyle } from './dom.js';
import { edgePath, type GraphNode, layOut, nodeSize } from './layout.js';

type Layout = ReturnType<typeof layOut<TracedStep>>;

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

export function planPanel(details: Details): Part {
  const [picker, versions, body] = [el('select', { 'aria-label': 'Agent' }), el('div'), el('div')];
  /** Without a choice, the latest. */
  let version: number | undefined;
  let shownLabels = '';
  const draw = (): void => {
    const { tasks } = details.report;
    for (const { agent, path } of tasks.slice(picker.length))
      picker.append(el('option', {}, path ? `${agent} (${path})` : agent));
    picker.hidden = tasks.length === 1;
    const task = tasks[picker.selectedIndex] ?? tasks[0];
    const labels = task.plans.map((_, index) => (index === 0 ? 'First plan' : `Revision ${index}`));
    const latest = labels.length - 1;
    const choose = (index: number): void => {
      version = index === latest ? undefined : index;
      draw();
    };
    if (shownLabels !== `${task.id} ${latest}`)
      fill(versions, latest > 0 && choices('Version', labels, version ?? latest, choose));
    shownLabels = `${task.id} ${latest}`;
    const isFirst = !body.querySelector('.graph');
    fill(body, versionView(details, task, version ?? latest));
    if (isFirst) requestAnimationFrame(() => revealTrouble(body));
  };
  picker.addEventListener('change', () => {
    version = undefined;
    fill(body);
    draw();
  });
  return { element: panel('Plan', [picker, versions], body), draw };
}

/** In a wide plan, the trouble would be out of sight. */
function revealTrouble(body: HTMLElement): void {
  const graph = body.querySelector('.graph');
  const left = body.querySelector<HTMLElement>('.node:is(.failed, .unknown, .waiting, .running)')?.offsetLeft ?? 0;
  if (graph && left > graph.clientWidth - nodeSize.width)
    graph.scrollTo(left - (graph.clientWidth - nodeSize.width) / 2, 0);
}

function versionView(details: Details, task: TracedTask, index: number): HTMLElement[] {
  const [plan, before] = [task.plans[index], task.plans[index - 1]];
  if (!plan) return [el('p', { class: 'caption' }, 'There is no plan.')];
  const layout = layOut(plan.steps);
  const ids = new Set(plan.steps.map(({ id }) => id));
  const dropped = before?.steps.filter(({ id }) => !ids.has(id)).map(({ id }) => id) ?? [];
  const caption = [
    `${pluralise(plan.steps.length, 'step')}, ${authors[plan.origin] ?? plan.origin}.`,
    dropped.length > 0 && `Dropped: ${dropped.slice(0, 10).join(', ')}${dropped.length > 10 ? ' and more' : ''}.`,
    layout.spots.some(({ crowded }) => crowded) && 'In a layer of several columns, lines show for the step in focus.',
    plan.cause && `Cause (${plan.cause}): ${plan.reason}`,
  ];
  return [graphOf(details, task, layout, index), el('p', { class: 'caption' }, caption.filter(Boolean).join(' '))];
}

function graphOf(details: Details, task: TracedTask, layout: Layout, version: number): HTMLElement {
  const before = task.plans[version - 1];
  const { spots, width, height } = layout;
  const byId = new Map(spots.map((spot) => [spot.step.id, spot]));
  const known = new Set(before?.steps.map(({ id }) => id));
  const edges = spots.flatMap((to) =>
    to.step.needs.flatMap((id): [GraphNode<unknown>, GraphNode<unknown>][] => {
      const from = byId.get(id);
      return from ? [[from, to]] : [];
    }),
  );
  const svg = document.createElementNS('http://www.w3.org/2000/svg', 'svg');
  const [always, focused] = ['edges', 'edges focused'].map((name) => {
    const path = svg.appendChild(document.createElementNS('http://www.w3.org/2000/svg', 'path'));
    path.setAttribute('class', name);
    return (shown: typeof edges): void => path.setAttribute('d', shown.map((ends) => edgePath(...ends)).join(''));
  });
  always?.(edges.filter((ends) => !ends.some(({ crowded }) => crowded)));

  const nodes = spots.map((spot) => {
    const { id, kind, label, status, needs, forEach } = spot.step;
    const isNew = before !== undefined && !known.has(id);
    const ariaLabel = `${id}, ${kind} step, ${status}${isNew ? ', new' : ''}${needs.length > 0 ? `, after ${needs.slice(0, 10).join(', ')}` : ''}`;
    const node = el(
      'button',
      {
        class: `node ${status}`,
        'aria-label': ariaLabel,
        title: `${id}: ${label} (${status})`,
        'data-key': `step:${task.id}:${id}`,
      },
      el('b', {}, el('i', {}, statusMarks[status]), id),
      el('span', {}, `${forEach ? 'each: ' : ''}${label}`),
      isNew && el('em', {}, 'new'),
    );
    node.addEventListener('focus', () => focused?.(edges.filter((ends) => ends.includes(spot))));
    withStyle(node, {
      left: `${spot.x}px`,
      top: `${spot.y}px`,
      width: `${nodeSize.width}px`,
      height: `${nodeSize.height}px`,
    });
    return details.opens(node, () => details.showStep(task.id, id, version));
  });
  const canvas = withStyle(el('div', { class: 'canvas' }, svg, nodes), { width: `${width}px`, height: `${height}px` });
  return withArrowKeys(
    el('div', { class: 'graph', role: 'group', 'aria-label': 'Steps', 'data-key': 'graph' }, canvas),
  );
}
