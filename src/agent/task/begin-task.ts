import { activityInfo } from '@temporalio/activity';
import type { ExecutionActivities } from '../../core/contracts/activities.js';
import type { LogEntry } from '../../core/contracts/common.js';
import type { Planned } from '../../core/contracts/model-activities.js';
import type { Lineage, WorkOrderInput } from '../../core/contracts/orders.js';
import { YnuoError } from '../../core/errors.js';
import type { Limits } from '../../core/limits.js';
import type { TaskRequest } from '../../core/task.js';
import { retrySources, unavailableSources } from '../../define/agents/available-tools.js';
import { findAgent } from '../../define/agents/load-agent.js';
import { applyTemplate, findTemplate } from '../../define/agents/templates.js';
import { checkRequest, refuseSecretLabels } from '../../define/plans/check-request.js';
import { deadlineOf, mergeLimits } from '../../define/plans/limits.js';
import { contextKey, digest } from '../../platform/digest.js';
import { scrub } from '../../platform/redaction/scrub.js';
import { forgetVaults } from '../../platform/redaction/vault.js';
import { ownerColumns, refuseOtherContext, sessionOf } from '../../platform/store/owners.js';
import { isConversationKept } from '../../platform/store/removal/pruning.js';
import { discardUnrecorded, removeRows } from '../../platform/store/removal/tree-rows.js';
import { notInRecord } from '../../platform/store/tasks/recorded-request.js';
import type { TaskRecord } from '../../platform/store/tasks/tasks.js';
import { currentRun } from '../../runtime/current-run.js';
import { checkMaskedInputs } from '../../runtime/parse-masked.js';
import { laterMessagesTitle } from '../../runtime/prompts/sections.js';
import { RetryLater } from '../../runtime/retries.js';
import { storeLargeSteps } from '../../runtime/steps.js';
import { asTemporarySubAgent, type Runtime, TaskContext } from '../../runtime/task-context.js';
import { beginTrace } from '../../runtime/tracing/task-spans.js';
import {
  copyAttachments,
  earlierAttachments,
  keepAttachments,
  receiveAttachments,
} from '../attachments/attachments.js';
import { compactHistory, loadTurns, turnsOf } from '../conversation/history.js';
import { saveGoal } from '../conversation/record-turn.js';
import { givenPlan, logRefusedPlan, RefusedPlan } from '../planning/given-plan.js';
import { planEntry, taskEntry } from '../planning/log-plan.js';
import { withPlanApproval } from '../planning/plan-approval.js';
import { firstCheckpoint } from './checkpoint.js';
import { recordTerminatedTurn } from './close-terminated.js';
import { profileOf } from './profile.js';
import { planRerun, rerunSource } from './rerun.js';

type Input = Parameters<ExecutionActivities['beginTask']>[0];

export async function beginTask(runtime: Runtime, input: Input): ReturnType<ExecutionActivities['beginTask']> {
  const root = rootKey(runtime, input);
  if (input.onlyIfRecorded && !input.lineage && !(await runtime.store.tasks.get(root)))
    return { kind: 'deferred' } as never;
  if (!input.lineage) await refuseUsedId(runtime, root);
  try {
    return await begin(runtime, input);
  } catch (error) {
    if (!(error instanceof YnuoError) || input.lineage) throw error;
    await discardUnrecorded(runtime.store.db, root);
    forgetVaults(runtime.store.db, root);
    throw error;
  }
}

/** A replay has the key of the recorded task, and so its request IDs and the keys of its model replies. */
function rootKey({ rehearsal }: Runtime, { firstRunId }: Input): string {
  return rehearsal?.playback?.record.key ?? digest(activityInfo().namespace, firstRunId);
}

/** Temporal takes an ID again once its workflow has ended or been deleted. A reset or a retry keeps its task's key. */
async function refuseUsedId({ store }: Runtime, key: string): Promise<void> {
  const taskId = currentRun().workflowId;
  const used = await store.tasks.findUsedId({ namespace: activityInfo().namespace, taskId });
  if (!used || (!used.isPruned && (await store.tasks.get(key)))) return;
  const remedy = used.isPruned ? 'It has been pruned.' : "Ynuo's client gives its result.";
  throw new YnuoError(
    'id_in_use',
    `The task "${taskId}" has run before, and doesn't run again. ${remedy} Choose another ID for new work.`,
  );
}

async function begin(runtime: Runtime, input: Input): ReturnType<ExecutionActivities['beginTask']> {
  const { store } = runtime;
  if (input.cronSchedule) {
    const message =
      'The runs of a `cronSchedule` would share their request IDs. Start the task from a Temporal Schedule instead.';
    throw new YnuoError('invalid_request', message);
  }
  const asked = checkRequest(input.request);
  const { playback } = runtime.rehearsal ?? {};
  const source = asked.rerun && (await rerunSource(playback?.source ?? store, asked.rerun));
  const request = source ? { ...source.request, ...asked, dryRun: asked.dryRun || source.request.dryRun } : asked;
  if (source?.corrections.length)
    request.goal = [request.goal ?? '', `${laterMessagesTitle}:`, ...source.corrections].join('\n').trim();
  if (source) refuseOtherTenant(request, source.record);
  const served = findAgent(runtime.agents, request.agent);
  refuseSecretLabels(request.labels, served.definition.redact);
  await retrySources(served);
  const inherited = input.lineage && (await inherit(runtime, input.lineage));
  const agent = inherited?.order.tools ? asTemporarySubAgent(served) : served;

  const given = inherited?.inputs ?? request.inputs ?? {};
  const { plan, inputs } =
    request.template === undefined
      ? { plan: request.plan, inputs: given }
      : await applyTemplate(findTemplate(agent, request.template), given);
  const record = recordOf(
    { ...input, key: rootKey(runtime, input) },
    request,
    agent.definition.name,
    mergeLimits(agent.definition.limits, request.limits, input.startedAt),
    inherited,
  );
  const replayed = inherited ? undefined : playback?.record;
  await refuseOtherContext(store.db, record);
  const session = source || inherited || playback ? undefined : sessionOf(record);
  if (session) await recordTerminatedTurn(runtime, session);
  // A rerun has its source's placeholders, and any other task those of its session.
  const { turns = [], vault } = source
    ? { vault: sharedWithSource(record, source.record) }
    : await loadTurns(store, record);
  if (record.dryRun === undefined) record.vault ??= replayed ? replayed.vault : vault;
  const task = new TaskContext(runtime, record, agent);
  // A dry run adds none to its session's.
  const copied = source ? (source.record.vault ?? source.record.root) : vault;
  if (copied && !record.vault) await task.redactor.copyFrom(copied);
  if (!source && !inherited) await task.redactor.reserve([record.goal, inputs]);
  const history = await compactHistory(task, request.messages ? turnsOf(request.messages) : turns);
  record.history = history.length > 0 ? history : (replayed ?? source?.record)?.history;
  // A rerun's inputs have been through the schema once, and a transform must not be applied twice.
  const schema = source ? undefined : agent.definition.input;
  record.inputs = await checkMaskedInputs(task.redactor, schema, inputs, record.agent);
  if (!inherited) record.asked = await task.save(notInRecord(request, record));

  const known =
    source && !replayed
      ? await copyAttachments(task, source.record)
      : ((replayed ?? inherited?.parent)?.attachments ?? earlierAttachments(request.messages ? [] : turns));
  const arrival = { messageId: input.messageId, untrusted: record.untrusted || record.fromUser, known };
  task.attachments = [...known, ...(await receiveAttachments(task, request.attachments, arrival))];
  if (task.attachments.length > 0) record.attachments = task.attachments;

  let planned: Planned | undefined;
  let refusal: RefusedPlan | undefined;
  try {
    planned = source ? await planRerun(task, source) : await givenPlan(task, request, plan);
  } catch (error) {
    if (!(error instanceof RefusedPlan) || !task.isDryRun) throw error;
    refusal = error;
  }
  record.trace = await beginTrace(task, inherited ? inherited.parent.trace : request.trace);
  const profile = await profileOf(task, planned?.plan);
  if (turns.some(({ untrusted }) => untrusted) || (replayed ?? source?.record)?.sessionUntrusted)
    record.sessionUntrusted = true;
  if (source) Object.assign(record, { rerunOf: source.family, isRerunConfirmed: asked.rerun?.confirm });
  await store.tasks.put(record, firstCheckpoint(planned), scrub(record.goal));
  // Only now does `prune` see that the session is in use.
  if (vault && record.vault && !source && !(await isConversationKept(store.db, vault))) {
    await removeRows(store.db, [vault], ['conversation']);
    throw new RetryLater('Its session was pruned while the task began.');
  }
  await keepAttachments(task, task.attachments);
  await saveGoal(task, input.messageId);
  const messageId = record.session && !record.path ? (input.messageId ?? record.key) : undefined;
  const outages = unavailableSources(agent).map(
    ({ source, outage }): LogEntry => ({ key: `unavailable:${source.name}`, type: 'warning', message: outage }),
  );
  // Together, since each commit costs a write to disk.
  await task.log(
    await taskEntry(task, messageId, request.template),
    ...outages,
    ...(planned ? [await planEntry(task, planned)] : []),
  );
  return {
    task: record.key,
    root: record.root,
    profile,
    refusal: refusal && (await logRefusedPlan(task, refusal)),
    // A workflow can't tell that it was reset to its very start.
    ...(currentRun().runId !== input.firstRunId && { isReset: true }),
    planned: planned && (await storeLargeSteps(task, await withPlanApproval(task, planned))),
  };
}

/** A rerun reuses what its source read and was told. Only the permissions may differ, and then the new ones apply. */
function refuseOtherTenant({ principal, context }: TaskRequest, source: TaskRecord): void {
  if (principal?.id === source.principal?.id && contextKey(context) === contextKey(source.context)) return;
  throw new YnuoError(
    'cannot_rerun',
    `The task "${source.taskId}" has another principal or context, and a rerun would reuse its results. Leave both out, or start a new task.`,
  );
}

/** Only within a session, since any other source is pruned by itself. */
function sharedWithSource(record: TaskRecord, source: TaskRecord): string | undefined {
  const { session } = ownerColumns(record);
  return session && session === ownerColumns(source).session ? (source.vault ?? source.root) : undefined;
}

interface Inheritance extends Pick<WorkOrderInput, 'goal' | 'inputs'> {
  parent: TaskRecord;
  path: string;
  order: NonNullable<TaskRecord['order']>;
}

async function inherit({ store }: Runtime, { parent: key, path, order: ref }: Lineage): Promise<Inheritance> {
  const parent = await store.tasks.get(key);
  if (!parent)
    throw new YnuoError(
      'task_not_in_store',
      "This worker's store lacks the controller's task. An executor's worker needs the controller's YNUO_DATABASE_URL or YNUO_HOME.",
    );
  const { goal, inputs = {}, ...order } = await store.artifacts.get<WorkOrderInput>(ref);
  return { parent, path, goal, inputs, order };
}

function recordOf(
  { key, startedAt, requestHash }: Input & { key: string },
  request: TaskRequest,
  agent: string,
  limits: Limits,
  inherited?: Inheritance,
): TaskRecord {
  const { namespace, taskQueue } = activityInfo();
  const { mode, priority, interactive, approvePlan } = request;
  const path = inherited?.path ?? '';
  const deadline = deadlineOf(limits, startedAt);
  const own = {
    namespace,
    taskId: currentRun().workflowId,
    path,
    agent,
    taskQueue,
    inputs: {},
    mode,
    priority,
    interactive,
    approvePlan,
    startedAt,
  };
  const budget = { path, maxTokens: limits.maxTokens, maxCost: limits.maxCost };
  if (!inherited) {
    const { goal = '', principal, context = {}, session, untrusted, fromUser, labels, dryRun } = request;
    return {
      ...own,
      key,
      root: key,
      requestHash,
      goal,
      principal,
      context,
      session,
      untrusted,
      fromUser,
      labels,
      dryRun: dryRun ? digest('dry run', dryRun === true ? [key] : dryRun.batch) : undefined,
      limits,
      deadline,
      budgets: [budget],
    };
  }
  const { parent, goal, order } = inherited;
  return {
    ...own,
    key: digest(parent.root, path),
    root: parent.root,
    vault: parent.vault,
    goal,
    order,
    principal: parent.principal,
    context: parent.context,
    untrusted: parent.untrusted,
    fromUser: parent.fromUser,
    dryRun: parent.dryRun,
    sessionUntrusted: parent.sessionUntrusted,
    limits: {
      ...limits,
      maxDepth: Math.min(limits.maxDepth, parent.limits.maxDepth - 1),
      approvalTimeout: limits.approvalTimeout ?? parent.limits.approvalTimeout,
    },
    // The controller's deadline reaches its sub-agents as an abort.
    deadline,
    budgets: [...parent.budgets, budget],
  };
}
