// Puts the writes that a restored store has lost back into its ledger, as unknown. Temporal's histories name them.

import { Context } from '@temporalio/activity';
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import type { CallRequest } from '../../core/contracts/calls.js';
import type { Lineage } from '../../core/contracts/orders.js';
import { YnuoError } from '../../core/errors.js';
import { defaultLimits } from '../../core/limits.js';
import type { Dated, Receipt } from '../../core/machine/machine.js';
import { taskWorkflowType } from '../../core/names.js';
import type { TaskRequest } from '../../core/task.js';
import { findAgent } from '../../define/agents/load-agent.js';
import { digest } from '../../platform/digest.js';
import { readPayload } from '../../platform/read-payload.js';
import { type LedgerEntry, unsentCall } from '../../platform/store/effects/ledger.js';
import { eventKey } from '../../platform/store/log/events.js';
import type { TaskRecord } from '../../platform/store/tasks/tasks.js';
import { currentAttempt, currentRun } from '../../runtime/current-run.js';
import { loadTaskContext, type Runtime } from '../../runtime/task-context.js';
import { clearCaches } from '../tenants/caches.js';
import { identifyCall } from './arguments/prepare-call.js';
import { findTool } from './recorded-call.js';

type KnownWrite = NonNullable<Receipt['write']>;

interface Findings {
  writes: KnownWrite[];
  start?: { request: TaskRequest; lineage?: Lineage; at: number };
}

/** The key of the root task's warning, by which all tasks of the tree know. */
export const restoredKey = eventKey('', 'restored');

const lostReason = {
  code: 'store_restored',
  message: 'The store was restored from a backup, and may have lost its record of this write.',
};

export function restoredError(): YnuoError {
  return new YnuoError(
    'store_restored',
    'The store was restored from a backup that lacks part of this task, so the task cannot go on. Check its `effects` with the other side, and start a new task for what is left.',
  );
}

/** For the task of the present activity, and its sub-agents. It can be run again. */
export async function recoverLostWrites(runtime: Runtime, root: string, input: CallRequest): Promise<void> {
  const { store } = runtime;
  const { client } = Context.current();
  const { workflowId, runId } = currentRun();
  const { writes, start } = await readHistories(client, workflowId, runId);
  clearCaches(runtime);
  const record = (await store.tasks.get(input.task)) ?? (await recordAnew(runtime, input.task, root, start));
  const { receipt, vanishedAfter } = currentAttempt();
  if (receipt.write) writes.push(receipt.write);
  if (vanishedAfter !== undefined && input.tool) writes.push(await writeInFlight(runtime, input));
  await enterWrites(runtime, record, writes);
}

/** As `recoverLostWrites` for a task that has ended, since the backup if at all. */
export async function recoverEndedTask(runtime: Runtime, record: TaskRecord): Promise<void> {
  const { writes } = await readHistories(Context.current().client, record.taskId);
  for (const { requestId, version } of writes)
    if (((await runtime.store.ledger.get(requestId))?.version ?? 0) < version)
      return enterWrites(runtime, record, writes);
}

async function enterWrites({ store }: Runtime, record: TaskRecord, writes: KnownWrite[]): Promise<void> {
  const { message } = restoredError();
  await store.events.append({ ...record, path: '' }, [{ key: 'restored', type: 'warning', message }]);
  const { key: task, taskQueue } = record;
  for (const write of writes.toSorted((a, b) => b.version - a.version)) {
    const { requestId, path, stepId, tool, version } = write;
    const known = await store.ledger.get(requestId);
    if (known && known.version >= version) continue;
    const bare = { ...unsentCall, ...write, task, taskQueue, fingerprint: '', runId: '', args: { inline: null } };
    const entry: LedgerEntry = {
      ...(known ?? { ...bare, effect: 'write', argsLost: true }),
      version,
      state: 'unknown',
      uncertain: true,
      reason: lostReason,
    };
    const data = { requestId, tool, effect: 'write' as const, attempt: entry.attempts, outcome: 'unknown' };
    const event = { type: 'tool_outcome', stepId, message: `${tool}: unknown. ${lostReason.message}`, data } as const;
    await store.ledger.save({ ...record, path }, entry, event);
  }
}

/** The write that an attempt which has vanished may have sent. */
async function writeInFlight(runtime: Runtime, request: CallRequest): Promise<KnownWrite> {
  const { step, item, position, tool } = request;
  const task = await loadTaskContext(runtime, request.task);
  const { requestId, entry } = await identifyCall(task, await findTool(task, tool), request).catch((error) => {
    if (!(error instanceof YnuoError)) throw error;
    // Its real request ID came from arguments that are lost too.
    return { requestId: digest(request.task, step.id, item, position, tool), entry: undefined };
  });
  // Only a call that the ledger has as waiting for its next attempt may have got further than it says.
  const version = entry ? entry.version + Number(entry.state === 'retrying') : 1;
  return { requestId, path: task.record.path, stepId: step.id, tool, version };
}

/** Enough of a task that began after the backup for it to end, and to be found by its owner. */
async function recordAnew(runtime: Runtime, key: string, root: string, start: Findings['start']): Promise<TaskRecord> {
  const { namespace, taskQueue } = Context.current().info;
  const { request = {}, lineage, at = Date.now() } = start ?? {};
  const record: TaskRecord = {
    key,
    root,
    namespace,
    taskQueue,
    taskId: currentRun().workflowId,
    path: lineage?.path ?? '',
    agent: findAgent(runtime.agents, request.agent ?? undefined).definition.name,
    principal: request.principal ?? (await runtime.store.tasks.get(root))?.principal,
    context: request.context ?? {},
    goal: '',
    inputs: {},
    limits: defaultLimits,
    budgets: [],
    startedAt: at,
    order: lineage && { tools: [], stepPath: lineage.path, writesDone: [], findings: [] },
  };
  await runtime.store.tasks.put(record);
  return record;
}

/** The writes in the receipts of a run, of the runs before it and of their sub-agents, and how the earliest run began. */
async function readHistories(client: Client, workflowId: string, runId?: string): Promise<Findings> {
  const found: Findings = { writes: [] };
  const { namespace } = client.options;
  const history = await client.workflow
    .getHandle(workflowId, runId)
    .fetchHistory()
    .catch((error) => (error instanceof WorkflowNotFoundError ? undefined : Promise.reject(error)));
  const events = history?.events ?? [];
  for (const event of events) {
    const started = event.workflowExecutionStartedEventAttributes;
    if (started) {
      const context = { type: 'workflow', namespace, workflowId } as const;
      const [request, handover] = (await Promise.all(
        (started.input?.payloads ?? []).map((payload) => readPayload(client, payload, context)),
      )) as [TaskRequest, { lineage?: Lineage; state?: { lineage?: Lineage } } | undefined];
      const at = Number(event.eventTime?.seconds) * 1_000;
      found.start = { request, lineage: (handover?.state ?? handover)?.lineage, at };
      if (started.continuedExecutionRunId)
        Object.assign(found, await readHistories(client, workflowId, started.continuedExecutionRunId));
    }
    const child = event.childWorkflowExecutionStartedEventAttributes;
    if (child?.workflowType?.name === taskWorkflowType)
      found.writes = found.writes.concat(
        (await readHistories(client, child.workflowExecution?.workflowId ?? '')).writes,
      );

    const { activityTaskCompletedEventAttributes: done, activityTaskFailedEventAttributes: failed } = event;
    const marker = event.markerRecordedEventAttributes;
    const result = (done?.result ?? marker?.details?.result)?.payloads?.[0];
    const payload = result ?? (failed ?? marker)?.failure?.applicationFailureInfo?.details?.payloads?.[2];
    if (!payload) continue;
    const activityId = marker
      ? JSON.parse(Buffer.from(marker.details?.data?.payloads?.[0]?.data ?? '{}').toString()).activity_id
      : events[Number((done ?? failed)?.scheduledEventId) - 1]?.activityTaskScheduledEventAttributes?.activityId;
    const context = { type: 'activity', namespace, workflowId, activityId, isLocal: Boolean(marker) } as const;
    const value = await readPayload<(Dated & Receipt) | undefined>(client, payload, context);
    const write = (result ? value?.receipt : value)?.write;
    if (write) found.writes.push(write);
  }
  return found;
}
