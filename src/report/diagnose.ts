import { describeApprovers } from '../core/approvers.js';
import { asSentence, type Json } from '../core/json.js';
import { holdsCalls } from '../core/machine/status.js';
import { type Effect, hasEnded, type TaskResult, type Wait } from '../core/task.js';
import { summariseInput } from './entries.js';
import { duration, withItem } from './format.js';
import { groupBy, stepsOf } from './trace.js';
import type { Diagnosis, Entry, Snapshot, Trace, TracedTask } from './types.js';

/** The command lines that a person can go on with. */
export interface Commands {
  settle(wait: Wait): string[];
  inspect(step: string): string;
  resume: string;
}

/** An order that no worker has taken, or a call still running, is reported after this long. */
const slowAfter = 5_000;
const maxPerKind = 5;

/** Says where a task is stuck or has failed, the most pressing first. */
export function diagnose(trace: Trace, { status, result, stop }: Snapshot, commands?: Commands): Diagnosis[] {
  const writes = [...groupBy(troubledWrites(trace, result), ({ kind }) => kind).values()].flatMap(truncate);
  const items = failedItems(trace, commands);
  if (result?.status === 'failed' && !stop) return [...whyItFailed(trace, result, items, commands), ...writes];
  const problems = [...writes, ...truncate(items)];
  if (!result) return [...whereItStands(trace, status, commands), ...problems];
  if (result.status === 'done') return [...unmetGoals(result), ...problems];
  const kind = stop?.as === 'terminated' ? stop.as : result.status;
  return [{ kind, message: result.reason?.message ?? kind }, ...(stop ? unsentCalls(trace) : []), ...problems];
}

/** What a person is asked to decide on, where that is more than a question. */
export function subjectOf(wait: Wait): Json | undefined {
  if (wait.kind === 'question') return undefined;
  return wait.kind === 'plan' ? (wait.plan as Json | undefined) : wait.args;
}

function unsentCalls({ tasks, entries }: Trace): Diagnosis[] {
  const unsent = entries.filter(({ taskId, unsent }) => unsent && taskId === tasks[0].id);
  return truncate(
    unsent.map(({ stepId, text, position }) => ({ kind: 'not_sent', step: stepId, message: text, entry: position })),
  );
}

function whereItStands(trace: Trace, status: Snapshot['status'], commands?: Commands): Diagnosis[] {
  const diagnoses: Diagnosis[] = [];
  if (status.warning)
    diagnoses.push({ kind: holdsCalls(status.warning) ? 'held' : 'no_worker', message: status.warning.message });
  if (status.state === 'paused')
    diagnoses.push({ kind: 'paused', message: 'It is paused.', commands: commands && [commands.resume] });
  for (const wait of status.waitingFor) {
    const step = wait.stepId && `${trace.tasks.find(({ id }) => id === wait.taskId)?.path ?? ''}${wait.stepId}`;
    diagnoses.push({
      kind: 'person',
      step,
      message: describeNeed(wait),
      args: subjectOf(wait),
      commands: commands?.settle(wait),
    });
  }
  const byTask = groupBy(trace.entries, ({ taskId }) => taskId);
  const live = trace.tasks.filter(({ state }) => !hasEnded(state));
  // The log does not say whether a failed call has retries left, but Temporal does for the task itself.
  const isRuledOut = (task: TracedTask): boolean => task === trace.tasks[0] && !status.warning && !status.retrying;
  const delays = live.flatMap((task) =>
    delaysOf(task, byTask.get(task.id) ?? [], trace).filter(({ kind }) => kind !== 'retrying' || !isRuledOut(task)),
  );
  // Temporal also knows of retries that the log does not, such as while the store is down.
  if (!delays.some(({ kind }) => kind === 'retrying')) {
    for (const { attempt, message } of status.retrying ?? [])
      delays.push({ kind: 'retrying', message: `Attempt ${attempt} is due. ${message}` });
  }
  return [...diagnoses, ...[...groupBy(delays, ({ kind }) => kind).values()].flatMap(truncate)];
}

function unmetGoals({ goals = [] }: TaskResult): Diagnosis[] {
  const unmet = goals.filter(({ met }) => !met);
  return truncate(unmet.map(({ text, why }) => ({ kind: 'unmet', message: `${asSentence(text)} ${why}` })));
}

function describeNeed(wait: Wait): string {
  if (wait.kind === 'question') return `It needs an answer: ${wait.question}`;
  if (wait.kind !== 'approval') return wait.message;
  return `It needs approval to call ${wait.tool}.${wait.approvers ? ` ${describeApprovers(wait.approvers)}` : ''}`;
}

function delaysOf(task: TracedTask, entries: Entry[], { tasks, endedAt }: Trace): Diagnosis[] {
  const statuses = new Map(task.plans.at(-1)?.steps.map(({ id, status }) => [id, status]));
  return [...groupBy(entries, ({ stepId }) => stepId ?? '')].flatMap(([stepId, own]): Diagnosis[] => {
    const step = stepId ? task.path + stepId : undefined;
    const last = own.findLast(({ open }) => open) ?? own.findLast(({ minor }) => !minor);
    if (!last) return [];
    const age = endedAt - (last.until ?? last.at);
    const isAtWork = stepId ? statuses.get(stepId) === 'running' || task.state === 'rolling_back' : true;
    if (last.retried && isAtWork)
      return [{ kind: 'retrying', step, message: `${asSentence(last.text)} That was ${duration(age)} ago.` }];
    if (!last.open) return [];
    if (last.timer) return [{ kind: 'timer', step, message: `It has waited ${duration(age)} for its timer.` }];
    if (age < slowAfter) return [];
    if (last.kind === 'call') return [{ kind: 'running', step, message: `${last.text} began ${duration(age)} ago.` }];
    if (last.kind !== 'order' || tasks.some(({ id }) => id === last.subAgent)) return [];
    const message = `No worker has taken its order in ${duration(age)}. Start one for the executor's queue. ${last.text}`;
    return [{ kind: 'no_worker', step, message }];
  });
}

function whyItFailed(
  { tasks, entries }: Trace,
  { reason }: TaskResult,
  items: Diagnosis[],
  commands?: Commands,
): Diagnosis[] {
  const ending: Diagnosis = { kind: 'failed', message: reason?.message ?? 'failed' };
  const failedCalls = entries.filter(({ kind, tone }) => kind === 'call' && tone === 'failure');
  const steps = tasks.flatMap((task) =>
    stepsOf(task).flatMap(({ id, status, error }): Diagnosis[] => {
      if (!error || (status !== 'failed' && status !== 'unknown')) return [];
      const step = task.path + id;
      if (items.some((item) => item.step?.startsWith(`${step}[`))) return [];
      const call = failedCalls.findLast(({ taskId, stepId }) => taskId === task.id && stepId === id);
      return [
        {
          kind: 'failed',
          step,
          message: error,
          input: call?.input,
          entry: call?.position,
          commands: commands && [commands.inspect(step)],
        },
      ];
    }),
  );
  const failures = [...steps, ...items];
  const isExplained = failures.some(({ message }) => ending.message.endsWith(message));
  // The step that ended the task goes first, since others may have failed without harm.
  const rank = ({ message }: Diagnosis): number => Number(!ending.message.includes(message));
  return [...(isExplained ? [] : [ending]), ...truncate(failures.sort((a, b) => rank(a) - rank(b)))];
}

function truncate(diagnoses: Diagnosis[]): Diagnosis[] {
  const [first] = diagnoses;
  if (!first || diagnoses.length <= maxPerKind + 1) return diagnoses;
  const more = diagnoses.length - maxPerKind;
  return [...diagnoses.slice(0, maxPerKind), { kind: first.kind, message: `And ${more} more.`, more }];
}

// Trouble that a task can have whatever its state, and that would be lost among hundreds of entries.

function placeOf({ tasks }: Trace, { taskId, stepId = '', item }: Entry): string {
  return withItem(`${tasks.find(({ id }) => id === taskId)?.path ?? ''}${stepId}`, item);
}

/** Each points at the item's failed or refused call, which has its input. */
function failedItems(trace: Trace, commands?: Commands): Diagnosis[] {
  const calls = new Map<string, Entry>();
  const failures = new Map<string, Diagnosis>();
  for (const entry of trace.entries) {
    if (entry.item === undefined || entry.tone !== 'failure') continue;
    const step = placeOf(trace, entry);
    if (entry.kind === 'call' || entry.input || entry.refs) calls.set(step, entry);
    const message = entry.error;
    if (message === undefined) continue;
    const inspect = commands && [commands.inspect(placeOf(trace, { ...entry, item: undefined }))];
    failures.set(step, {
      kind: 'failed',
      step,
      message,
      input: calls.get(step)?.input,
      entry: (calls.get(step) ?? entry).position,
      commands: inspect,
    });
  }
  return [...failures.values()];
}

/** The writes that a rollback left in force, and those of which nobody knows. Until the end, only the log has them. */
function troubledWrites(trace: Trace, result?: TaskResult): Diagnosis[] {
  const latest = new Map(trace.entries.map((entry) => [entry.requestId, entry]));
  // A dry run has no write that could be left in force.
  if (result?.notRehearsed) return [];
  if (!result) {
    const left = [...latest.values()].filter(({ inForce }) => inForce);
    return left.map((entry) => ({
      kind: 'in_force',
      step: placeOf(trace, entry),
      message: entry.text,
      input: entry.input,
      entry: entry.position,
    }));
  }
  // A task that is done also has a message on each write whose result it took from another task, and never sent.
  const needsAttention = ({ requestId, status, message }: Effect): boolean =>
    status === 'applied' ? !!message && (result.status !== 'done' || latest.has(requestId)) : status !== 'undone';
  // A failed undo goes before the writes that never had one.
  const rank = ({ status }: Effect): number => Number(status === 'applied');
  return result.effects
    .filter(needsAttention)
    .sort((a, b) => rank(a) - rank(b))
    .map(({ requestId, stepId, item, tool, args, status, message }) => {
      const entry = latest.get(requestId);
      const fact = status === 'unknown' ? `It is unknown whether ${tool} had its effect.` : `${tool} was not undone.`;
      return {
        kind: status === 'unknown' ? status : 'in_force',
        step: withItem(stepId, item ?? entry?.item),
        input: summariseInput(args) ?? entry?.input,
        message: message ? `${fact} ${asSentence(message)}` : fact,
        entry: entry?.position,
      };
    });
}
