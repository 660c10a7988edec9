import { YnuoError } from '../core/errors.js';
import type { TaskEvent } from '../core/events.js';
import { suggest } from '../core/suggest.js';
import { hasEnded, type TaskStatus } from '../core/task.js';
import { TaskFold } from '../core/task-fold.js';
import { Entries, inlineOrRef } from './entries.js';
import { isUnder, totalUsage } from './format.js';
import type { Entry, RoleUsage, Stop, Trace, TracedStep, TracedTask } from './types.js';

export function groupBy<Item>(items: Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return groups;
}

/** A workflow's entries reach the store with its next activity, so positions are not quite in order of time. */
export function inOrder(events: TaskEvent[]): TaskEvent[] {
  return events.toSorted((a, b) => (a.at === b.at ? a.position - b.position : a.at < b.at ? -1 : 1));
}

/** `status` comes from Temporal, and overrides the log where they differ. */
export function traceOf(
  taskId: string,
  events: TaskEvent[],
  status: Pick<TaskStatus, 'state' | 'steps'>,
  stop?: Stop,
): Trace {
  const ordered = inOrder(events);
  const byTask = groupBy(ordered, (event) => event.taskId);
  const own = { ...traceTask(taskId, byTask.get(taskId) ?? []), state: status.state };
  const others = [...byTask].flatMap(([id, itsEvents]) => (id === taskId ? [] : [traceTask(id, itsEvents)]));
  const entries = new Entries();
  for (const event of ordered) entries.add(event);

  const steps = own.plans.at(-1)?.steps ?? [];
  const reported = new Map(status.steps.map(({ id, label: _, error: __, ...live }) => [id, live]));
  if (stop) {
    const byStep = groupBy(
      entries.all.filter((entry) => entry.taskId === taskId),
      ({ stepId }) => stepId ?? '',
    );
    for (const step of steps) {
      const ended = reported.get(step.id)?.status === 'completed';
      step.status = ended ? 'completed' : statusWhenStopped(step, byStep.get(step.id) ?? []);
    }
    const [at, message] = [
      new Date(Math.max(stop.at, Date.parse(ordered.at(-1)?.at ?? '') || 0)).toISOString(),
      `The workflow ended as ${stop.as}.`,
    ];
    entries.add({ position: -1, at, taskId, type: 'state', message, data: { from: 'executing', to: status.state } });
  } else for (const step of steps) Object.assign(step, reported.get(step.id));

  const now = Date.now();
  const timeOf = (event?: TaskEvent): number => (event ? Date.parse(event.at) : now);
  const trace: Trace = {
    tasks: [own, ...others],
    entries: entries.all.sort((a, b) => a.at - b.at),
    usage: usageByRole(ordered),
    startedAt: timeOf(ordered[0]),
    endedAt: hasEnded(status.state) ? Math.max(stop?.at ?? 0, timeOf(ordered.at(-1))) : now,
  };
  markTimers(trace, ordered);
  return trace;
}

function traceTask(id: string, events: TaskEvent[]): TracedTask {
  const fold = new TaskFold(id);
  let source: Pick<TracedTask, 'template' | 'inputs'> = {};
  for (const event of events) {
    fold.add(event);
    if (event.type === 'task' && event.data.template)
      source = { template: event.data.template, inputs: inlineOrRef(event.data, 'input') };
    if (event.type === 'decision' && event.data.action === 'use_template')
      source = { template: `${event.data.input.template}`, inputs: event.data.input.inputs };
  }
  const { agent = '', goal = '', path = '' } = fold.about ?? {};
  const plans = fold.plans.map(({ steps, ...plan }) => ({
    ...plan,
    steps: steps.map(({ error, ...step }) => ({ ...step, error: error?.message })),
  }));
  return { id, agent, goal, path, state: fold.state, ...source, plans };
}

/** Only a call that has no result leaves a step in doubt. One that never acted is still pending. */
function statusWhenStopped({ status }: TracedStep, entries: Entry[]): TracedStep['status'] {
  if (status !== 'running' && status !== 'waiting') return status;
  const work = entries.filter(({ kind }) => kind === 'call' || kind === 'order');
  if (work.length === 0) return 'pending';
  return work.some(({ open }) => open) ? 'unknown' : 'failed';
}

/** A wait step that asks nobody waits for its timer or its event from its start to its end. */
function markTimers({ tasks, entries, endedAt }: Trace, events: TaskEvent[]): void {
  const keyOf = ({ taskId, stepId }: Pick<Entry, 'taskId' | 'stepId'>): string => `${taskId}\n${stepId}`;
  const [eventsByStep, entriesByStep] = [groupBy(events, keyOf), groupBy(entries, keyOf)];
  for (const task of tasks) {
    const { id: taskId, state } = task;

    for (const { id: stepId, kind, status, event } of stepsOf(task)) {
      const key = keyOf({ taskId, stepId });
      const [start, ...later] = entriesByStep.get(key) ?? [];
      if (kind !== 'wait' || !start || eventsByStep.get(key)?.[0]?.data?.status !== 'running') continue;
      if (later.some((entry) => entry.kind === 'wait')) continue;
      const open = status === 'waiting' && !hasEnded(state);
      const time = open ? { open } : { until: later.at(-1)?.at ?? endedAt };
      const cause =
        event === undefined
          ? { timer: true, text: 'Waits for its timer.' }
          : { text: `Waits for the event ${JSON.stringify(event)}.` };
      Object.assign(start, { kind: 'wait', minor: false, ...cause, ...time });
    }
  }
}

function usageByRole(events: TaskEvent[]): RoleUsage[] {
  const decisions = events.flatMap((event) => (event.type === 'decision' ? [event.data] : []));
  return [...groupBy(decisions, ({ role }) => role)].map(([role, made]) =>
    totalUsage(
      role,
      made.map((decision) => ({ ...decision, decisions: 1 })),
    ),
  );
}

/** The request IDs of the calls that have begun and not ended. */
export function callsUnderWay(entries: Entry[]): Set<string | undefined> {
  return new Set(entries.filter(({ kind, open }) => kind === 'call' && open).map(({ requestId }) => requestId));
}

/** Every step of a task, each from the latest plan that contains it. */
export function stepsOf({ plans }: TracedTask): TracedStep[] {
  return [...new Map(plans.flatMap(({ steps }) => steps).map((step) => [step.id, step])).values()];
}

/** The steps that a name means: one with that path, or else the sub-agents' steps with that ID. */
export function findSteps({ tasks }: Trace, name: string) {
  const all = tasks.flatMap((task) => stepsOf(task).map((step) => ({ task, step, path: task.path + step.id })));
  const exact = all.filter(({ path }) => path === name || path === tasks[0].path + name);
  const found = exact.length > 0 ? exact : all.filter(({ step }) => step.id === name);
  const paths = new Map(tasks.map(({ id, path }) => [id, path]));
  if (found.length === 0) {
    const known = all.map(({ path }) => path);
    throw new YnuoError('unknown_step', `The task "${tasks[0].id}" has no step "${name}".${suggest(name, known)}`);
  }
  /** Whether it happened in one of those steps, or in a sub-agent that worked for it. */
  const covers = ({ taskId, stepId }: Pick<Entry, 'taskId' | 'stepId'>): boolean =>
    found.some(({ task, step, path }) =>
      task.id === taskId ? step.id === stepId : isUnder(paths.get(taskId) ?? '', path),
    );
  return { found, covers };
}
