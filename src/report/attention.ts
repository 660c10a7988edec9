import { asSentence } from '../core/json.js';
import type { TaskResult, TaskStatus, Wait } from '../core/task.js';
import { duration } from './browser/format.js';
import { endStates } from './entries.js';
import type { Entry, Pointer, Trace, TracedTask } from './model.js';
import { groupBy, stepsOf } from './trace.js';

/** The command lines that a person can go on with. */
export interface Commands {
  settle(wait: Wait): string[];
  inspect(step: string): string;
  resume: string;
}

/** A worker that is up takes an order, and most calls end, sooner than this. */
const patience = 5_000;
const mostOfAKind = 5;

/** Says where a task is stuck or has failed, the most pressing first. */
export function attentionOf(
  trace: Trace,
  { status, result }: { status: TaskStatus; result?: TaskResult },
  commands: Commands,
): Pointer[] {
  if (result) return result.status === 'done' ? [] : whyItEnded(trace, result, commands);
  const pointers: Pointer[] = [];
  if (status.warning) pointers.push({ kind: 'no_worker', message: status.warning.message });
  if (status.state === 'paused')
    pointers.push({ kind: 'paused', message: 'It is paused.', commands: [commands.resume] });
  for (const wait of status.waitingFor) {
    const step = wait.stepId && `${trace.tasks.find(({ id }) => id === wait.taskId)?.path ?? ''}${wait.stepId}`;
    pointers.push({ kind: 'person', step, message: describeNeed(wait), commands: commands.settle(wait) });
  }
  const byTask = groupBy(trace.entries, ({ taskId }) => taskId);
  const live = trace.tasks.filter(({ state }) => !endStates.includes(state));
  // The log does not say whether a failed call has retries left, but Temporal does for the task itself.
  const isRuledOut = (task: TracedTask): boolean => task === trace.tasks[0] && !status.warning && !status.retrying;
  const holdUps = live.flatMap((task) =>
    holdUpsOf(task, byTask.get(task.id) ?? [], trace).filter(({ kind }) => kind !== 'retrying' || !isRuledOut(task)),
  );
  // Temporal also knows of retries that the log does not, such as while the store is down.
  if (!holdUps.some(({ kind }) => kind === 'retrying')) {
    for (const { attempt, message } of status.retrying ?? [])
      holdUps.push({ kind: 'retrying', message: `Attempt ${attempt} is due. ${message}` });
  }
  return [...pointers, ...[...groupBy(holdUps, ({ kind }) => kind).values()].flatMap(fewOf)];
}

function describeNeed(wait: Wait): string {
  if (wait.kind === 'question') return `It needs an answer: ${wait.question}`;
  return wait.kind === 'approval' ? `It needs approval to call ${wait.tool}.` : wait.message;
}

function holdUpsOf(task: TracedTask, entries: Entry[], { tasks, endedAt }: Trace): Pointer[] {
  const statuses = new Map(task.plans.at(-1)?.steps.map(({ id, status }) => [id, status]));
  return [...groupBy(entries, ({ stepId }) => stepId ?? '')].flatMap(([stepId, own]): Pointer[] => {
    const step = stepId ? task.path + stepId : undefined;
    const last = own.findLast(({ open }) => open) ?? own.findLast(({ minor }) => !minor);
    if (!last) return [];
    const age = endedAt - (last.until ?? last.at);
    const isAtWork = stepId ? statuses.get(stepId) === 'running' || task.state === 'rolling_back' : true;
    if (last.retried && isAtWork)
      return [{ kind: 'retrying', step, message: `${asSentence(last.text)} That was ${duration(age)} ago.` }];
    if (!last.open) return [];
    if (last.timer) return [{ kind: 'timer', step, message: `It has waited ${duration(age)} for its timer.` }];
    if (age < patience) return [];
    if (last.kind === 'call') return [{ kind: 'running', step, message: `${last.text} began ${duration(age)} ago.` }];
    if (last.kind !== 'order' || tasks.some(({ id }) => id === last.executor)) return [];
    const message = `No worker has taken its order in ${duration(age)}. Start one for the executor's queue. ${last.text}`;
    return [{ kind: 'no_worker', step, message }];
  });
}

function whyItEnded({ tasks }: Trace, { status, reason }: TaskResult, commands: Commands): Pointer[] {
  const ending: Pointer = { kind: status === 'aborted' ? status : 'failed', message: reason?.message ?? status };
  if (status === 'aborted') return [ending];
  const failures = tasks.flatMap((task) =>
    stepsOf(task).flatMap(({ id, status, error }): Pointer[] => {
      if (!error || (status !== 'failed' && status !== 'unknown')) return [];
      return [{ kind: 'failed', step: task.path + id, message: error, commands: [commands.inspect(task.path + id)] }];
    }),
  );
  const isExplained = failures.some(({ message }) => ending.message.endsWith(message));
  // The step that ended the task goes first, since others may have failed without harm.
  const rank = ({ message }: Pointer): number => Number(!ending.message.includes(message));
  return [...(isExplained ? [] : [ending]), ...fewOf(failures.sort((a, b) => rank(a) - rank(b)))];
}

function fewOf(pointers: Pointer[]): Pointer[] {
  const [first] = pointers;
  if (!first || pointers.length <= mostOfAKind + 1) return pointers;
  return [
    ...pointers.slice(0, mostOfAKind),
    { kind: first.kind, message: `And ${pointers.length - mostOfAKind} more.` },
  ];
}
