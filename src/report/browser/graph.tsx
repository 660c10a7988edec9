import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { pluralise } from '../format.js';
import type { PlanVersion, TracedTask } from '../types.js';
import { edgePath, layOut, nodeSize } from './layout.js';
import { ArrowKeys, Choices, Panel } from './parts.js';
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
        <Choices
          name="Version"
          labels={task.plans.map((_, index) => (index === 0 ? 'First plan' : `Revision ${index}`))}
          chosen={version}
          choose={(index) => choose({ taskId: task.id, version: index === latest ? undefined : index })}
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
