// How far a task has come, by the store alone: its checkpoint, and what the log and the ledger have gained since.
import type { TaskSnapshot } from '../../core/contracts/activities.js';
import type { StepProgress } from '../../core/contracts/model-activities.js';
import { resultKey, type Value } from '../../core/contracts/values.js';
import type { TaskEvent } from '../../core/events.js';
import { isGroup, runsPerItem } from '../../core/groups.js';
import type { Step } from '../../core/plan.js';
import { rootStepOf } from '../../platform/store/effects.js';
import type { LedgerEntry } from '../../platform/store/ledger.js';
import { isInDoubt } from '../../platform/store/ledger.js';
import type { Store } from '../../platform/store/store.js';
import type { TaskRecord } from '../../platform/store/tasks.js';
import type { Runtime } from '../../runtime/task-context.js';
import { recoverCheckpoint } from './recover-checkpoint.js';

/** The log has every error, and a list of 10,000 steps must fit a payload. */
const errorsKept = 100;

/** Nothing for a task of an earlier release whose plan can't be found. */
export async function readStoredProgress(runtime: Runtime, record: TaskRecord): Promise<TaskSnapshot | undefined> {
  const { store } = runtime;
  const checkpoint = (await store.tasks.getCheckpoint(record.key)) ?? (await recoverCheckpoint(store, record));
  if (!checkpoint) return undefined;
  const logged = await withLog(store, record, checkpoint);
  const calls = await store.ledger.list(record.root, record.path, ['read', 'write', 'undo']);
  const progress = withCompletedCalls(runtime, record, logged, calls);
  const callsByStep = groupByStep(calls, record.path);
  const steps = progress.steps.map((entry) => withOpenCalls(entry, callsByStep.get(entry.step.id) ?? []));
  return { ...progress, steps };
}

/** Completes each unsettled step that is one call and no more, where the ledger has that call's result. */
export function withCompletedCalls<Snapshot extends TaskSnapshot>(
  { agents }: Runtime,
  record: TaskRecord,
  snapshot: Snapshot,
  calls: LedgerEntry[],
): Snapshot {
  // A read without a run was made early for a step that was then dropped, and another step may have its ID.
  const done = calls.filter(({ state, effect, runId }) => state === 'done' && effect !== 'undo' && runId !== '');
  const own = done.filter(({ path }) => path === record.path);
  const results = new Map(own.filter(({ reason }) => !reason).map((call) => [call.stepId, call]));
  const values = { ...snapshot.scope.values };
  const steps = snapshot.steps.map((entry): StepProgress => {
    const call = results.get(entry.step.id);
    if (!call || isSettled(entry) || !isOneCall(entry.step)) return entry;
    values[resultKey(entry.step.id)] = call.output ?? { inline: null };
    return { ...entry, status: 'completed', error: undefined };
  });
  // A tool that this worker lacks may have been untrusted.
  const tools = agents.get(record.agent)?.tools;
  const isUntrusted = ({ tool }: LedgerEntry): boolean => !tools?.has(tool) || tools.get(tool)?.untrusted === true;
  const untrusted = snapshot.untrusted || own.some(isUntrusted);
  return { ...snapshot, steps, scope: { ...snapshot.scope, values }, untrusted };
}

export function groupByStep(calls: LedgerEntry[], path: string): Map<string, LedgerEntry[]> {
  const groups = new Map<string, LedgerEntry[]>();
  for (const call of calls) {
    const stepId = rootStepOf(call, path);
    if (!groups.get(stepId)?.push(call)) groups.set(stepId, [call]);
  }
  return groups;
}

export function isSettled({ status, replaced }: StepProgress): boolean {
  return replaced === true || !['pending', 'running', 'waiting', 'unknown'].includes(status);
}

function isOneCall(step: Step): boolean {
  return 'tool' in step && !runsPerItem(step) && !step.acceptance && !step.assumes;
}

/** A tool step logs no start, so only its calls show that it has begun. */
function withOpenCalls(entry: StepProgress, calls: LedgerEntry[]): StepProgress {
  const undos = calls.filter(({ effect }) => effect === 'undo');
  const writes = calls.filter(({ effect }) => effect === 'write');
  if (undos.some(isInDoubt)) return { ...entry, status: 'unknown' };
  if (writes.some(({ state }) => state === 'undone'))
    return { ...entry, status: writes.some(({ state }) => state === 'done') ? 'unknown' : 'compensated' };
  if (undos.some(({ state }) => state === 'done')) return { ...entry, status: 'unknown' };
  if (isSettled(entry)) return entry;
  if (writes.some(({ state }) => state === 'unknown')) return { ...entry, status: 'unknown' };
  const hasBegun = calls.some(({ runId }) => runId !== '');
  return hasBegun && entry.status === 'pending' ? { ...entry, status: 'running' } : entry;
}

async function withLog(store: Store, record: TaskRecord, checkpoint: TaskSnapshot): Promise<TaskSnapshot> {
  const steps = checkpoint.steps.map((entry) => ({ ...entry }));
  const unsettled = new Map(steps.filter((entry) => !isSettled(entry)).map((entry) => [entry.step.id, entry]));
  const values = { ...checkpoint.scope.values };
  let { untrusted } = checkpoint;
  let errors = 0;
  for await (const event of store.events.all(record.root, { types: ['step'], taskId: record.taskId })) {
    const { stepId = '', data } = event;
    untrusted ||= data.untrusted === true;
    const entry = unsettled.get(stepId);
    if (!entry) continue;
    if (data.code !== undefined) {
      if (!entry.error && errors++ < errorsKept)
        entry.error = { code: data.code, message: data.error ?? event.message };
      if (runsPerItem(entry.step) && !isGroup(entry.step)) continue;
    }
    if (data.code === 'unknown_outcome') entry.status = 'unknown';
    else if (data.status === 'running') entry.status = 'wait' in entry.step ? 'waiting' : 'running';
    else if (data.status === 'completed' || data.status === 'skipped' || data.status === 'failed')
      entry.status = data.status;
    const value = await loggedResult(store, record, event);
    if (value) values[resultKey(stepId)] = value;
  }
  return { ...checkpoint, steps, scope: { ...checkpoint.scope, values }, untrusted };
}

async function loggedResult(
  store: Store,
  { root }: TaskRecord,
  { data }: TaskEvent<'step'>,
): Promise<Value | undefined> {
  const { output, outputRef: ref } = data;
  if (typeof ref === 'string') return { ref, bytes: (await store.artifacts.getText(ref, root, 0, 0)).length };
  return output === undefined ? undefined : { inline: output };
}
