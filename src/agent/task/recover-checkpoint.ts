// Releases 0.1.0 and 0.2.0 kept no checkpoint, so the plan of a task that they began is only in Temporal.
import { Context } from '@temporalio/activity';
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import type { Payload, SerializationContext } from '@temporalio/common';
import { activityType, type TaskActivities, type TaskSnapshot } from '../../core/contracts/activities.js';
import type { ForTask } from '../../core/contracts/common.js';
import type { StepProgress } from '../../core/contracts/model-activities.js';
import type { Scope } from '../../core/contracts/values.js';
import { snapshotQueryName } from '../../core/names.js';
import { readPayload } from '../../platform/read-payload.js';
import type { Store } from '../../platform/store/store.js';
import type { Checkpoint, TaskRecord } from '../../platform/store/tasks.js';
import { loadLargeSteps } from '../../runtime/large-steps.js';
import { firstCheckpoint, revisedCheckpoint } from './checkpoint.js';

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
export async function recoverCheckpoint(store: Store, record: TaskRecord): Promise<Checkpoint | undefined> {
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
