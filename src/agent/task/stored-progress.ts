// How far a task has come, by the store alone: its checkpoint, and what the log and the ledger have gained since.

import { Context } from '@temporalio/activity';
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import type { Payload, SerializationContext } from '@temporalio/common';
import { activityType, type TaskActivities, type TaskSnapshot } from '../../core/contracts/activities.js';
import { type ForTask, resultKey, type Scope, type Value } from '../../core/contracts/common.js';
import type { StepProgress } from '../../core/contracts/model-activities.js';
import type { TaskEvent } from '../../core/events.js';
import { snapshotQueryName } from '../../core/names.js';
import { isGroup, runsPerItem } from '../../core/plans/groups.js';
import type { Step } from '../../core/plans/plan.js';
import { readPayload } from '../../platform/read-payload.js';
import { rootStepOf } from '../../platform/store/effects/effects.js';
import { isInDoubt, type LedgerEntry } from '../../platform/store/effects/ledger.js';
import type { Store } from '../../platform/store/store.js';
import type { Checkpoint, TaskRecord } from '../../platform/store/tasks/tasks.js';
import { loadLargeSteps } from '../../runtime/steps.js';
import type { Runtime } from '../../runtime/task-context.js';
import { firstCheckpoint, revisedCheckpoint } from './checkpoint.js';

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

// Releases 0.1.0 and 0.2.0 kept no checkpoint, so the plan of a task that they began is only in Temporal.

type ResultOf<Name extends keyof TaskActivities> = Awaited<ReturnType<TaskActivities[Name]>>;
type Found = (Checkpoint & Partial<ForTask>) | undefined;

/** The part of those releases' state that matters here, as it crossed continue-as-new. */
interface OldState {
  begun?: ForTask;
  plan?: Pick<Checkpoint, 'goals' | 'output' | 'needsAnswer' | 'byModel'>;
  steps: (StepProgress & { taint?: string })[];
  values: Scope['values'];
  archives: string[];
  planUntrusted?: boolean;
  sessionUntrusted?: boolean;
}

/** A query of a history that can't be replayed may never be answered. */
const queryTimeout = 8_000;

/** Keeps what it finds as the task's checkpoint. Nothing where Temporal no longer has the task. */
async function recoverCheckpoint(store: Store, record: TaskRecord): Promise<Checkpoint | undefined> {
  const { client } = Context.current();
  try {
    const found = (await querySnapshot(client, record.taskId)) ?? (await readHistory(client, record.taskId));
    // The ID may have gone to a later task.
    if (found?.task !== record.key) return undefined;
    const { task: _, ...outlined } = found;
    const checkpoint = await loadLargeSteps({ store }, outlined);
    await store.tasks.saveCheckpoint(record.key, checkpoint, { onlyFirst: true });
    return checkpoint;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

/** An open task is asked about only after a query of it has failed, so it gets no other. */
async function querySnapshot(client: Client, taskId: string): Promise<Found> {
  const workflow = client.workflow.getHandle(taskId);
  if ((await workflow.describe()).status.name === 'RUNNING') return undefined;
  return client
    .withDeadline(Date.now() + queryTimeout, () => workflow.query<TaskSnapshot & Partial<ForTask>>(snapshotQueryName))
    .catch(() => undefined);
}

/** The latest plan, from the payloads of the latest run. No workflow code runs. */
async function readHistory(client: Client, workflowId: string): Promise<Found> {
  const { events } = await client.workflow.getHandle(workflowId).fetchHistory();
  const { namespace } = client.options;
  const scheduled = new Map<string, { type?: string | null; activityId: string; input?: Payload }>();
  let task: string | undefined;
  let checkpoint: Checkpoint | undefined;
  for (const event of events ?? []) {
    const started = event.workflowExecutionStartedEventAttributes;
    if (started?.continuedExecutionRunId) {
      const context = { type: 'workflow', namespace, workflowId } as const;
      const carried = await decode<{ state?: OldState } | undefined>(client, started.input?.payloads?.[1], context);
      task = carried?.state?.begun?.task;
      checkpoint = carried?.state && checkpointOfState(carried.state);
    }
    const { activityType: type, activityId, input } = event.activityTaskScheduledEventAttributes ?? {};
    if (activityId) scheduled.set(String(event.eventId), { type: type?.name, activityId, input: input?.payloads?.[0] });

    const completed = event.activityTaskCompletedEventAttributes;
    const activity = completed && scheduled.get(String(completed.scheduledEventId));
    if (!activity) continue;
    const context = {
      type: 'activity',
      namespace,
      workflowId,
      activityId: activity.activityId,
      isLocal: false,
    } as const;
    const result = completed.result?.payloads?.[0];
    if (activity.type === activityType('beginTask')) {
      const begun = await decode<ResultOf<'beginTask'>>(client, result, context);
      task = begun.task;
      checkpoint = firstCheckpoint(begun.planned, begun.sessionUntrusted);
    } else if (activity.type === activityType('planTask')) {
      const reply = await decode<ResultOf<'planTask'>>(client, result, context);
      if (reply.kind !== 'question') checkpoint = firstCheckpoint(reply, checkpoint?.untrusted);
    } else if (activity.type === activityType('revisePlan')) {
      const before = await decode<Parameters<TaskActivities['revisePlan']>[0]>(client, activity.input, context);
      checkpoint = revisedCheckpoint(checkpoint, before, await decode<ResultOf<'revisePlan'>>(client, result, context));
    }
  }
  return checkpoint && { ...checkpoint, task };
}

function checkpointOfState({ plan, steps, values, archives, planUntrusted, sessionUntrusted }: OldState): Checkpoint {
  return {
    steps: steps.map(({ step, status, error, replaced, failedItems }) => ({
      step,
      status,
      error,
      replaced,
      failedItems,
    })),
    goals: plan?.goals,
    output: plan?.output,
    scope: { values, archives },
    needsAnswer: plan?.needsAnswer ?? false,
    untrusted: Boolean(planUntrusted || sessionUntrusted) || steps.some(({ taint }) => taint),
    byModel: plan?.byModel,
  };
}

async function decode<T>(client: Client, payload: Payload | undefined, context: SerializationContext): Promise<T> {
  return (payload && (await readPayload(client, payload, context))) as T;
}
