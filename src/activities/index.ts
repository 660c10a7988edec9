import { writeAnswer } from '../agent/answer/write-answer.js';
import { uploadPiece } from '../agent/attachments/attachments.js';
import { saveMessage } from '../agent/conversation/record-turn.js';
import { routeMessage } from '../agent/conversation/route-message.js';
import { checkEdit } from '../agent/effects/arguments/edits.js';
import { callTool } from '../agent/effects/call-tool.js';
import { checkObstacles, holdWrites } from '../agent/effects/claim.js';
import { askPolicy } from '../agent/effects/gate/policy.js';
import { requestSlot } from '../agent/effects/request-slot.js';
import {
  abandonUndo,
  findLastQuestion,
  listUnknownWrites,
  nextUndo,
  settleWrite,
  undoWrite,
} from '../agent/effects/undo.js';
import { onEnd, onWaiting } from '../agent/events/hooks.js';
import { saveEvents, takeEvents } from '../agent/events/outside-events.js';
import { observe } from '../agent/observer/observe.js';
import { acceptOrder, checkOrder, prepareOrder } from '../agent/orders/orders.js';
import { withPlanApproval, withRevisionApproval } from '../agent/planning/plan-approval.js';
import { planTask } from '../agent/planning/plan-task.js';
import { checkReplan, revisePlan } from '../agent/planning/revise-plan.js';
import { takeTurn } from '../agent/react/take-turn.js';
import { judgeResult } from '../agent/reflection/judge-result.js';
import { reflect } from '../agent/reflection/reflect.js';
import { reviewProgress } from '../agent/reflection/review-progress.js';
import { openStep, prepareWait } from '../agent/steps/open-step.js';
import { archiveValues, joinItems, joinRounds, nextRound } from '../agent/steps/rounds.js';
import { beginTask } from '../agent/task/begin-task.js';
import { checkpointPlan, checkpointRevision, saveCheckpoint } from '../agent/task/checkpoint.js';
import { cancelTask, closeTask } from '../agent/task/close-task.js';
import { learn } from '../agent/task/learn.js';
import { previewRerun } from '../agent/task/rerun.js';
import { erasureIn } from '../agent/tenants/erase-stored.js';
import { activityType, type TaskActivities } from '../core/contracts/activities.js';
import type { ReadName } from '../core/contracts/record.js';
import { findAgent } from '../define/agents/load-agent.js';
import { keepValue } from '../platform/store/log/kept-values.js';
import { charsInPayload as pageChars, reads } from '../record/reads.js';
import { listSessionsOf, readMessagesOf } from '../record/sessions.js';
import { readAftermath } from '../record/task-state.js';
import { longPoll } from '../runtime/current-run.js';
import { retryDuringOutage } from '../runtime/retries.js';
import { storeLargeSteps } from '../runtime/steps.js';
import type { Runtime } from '../runtime/task-context.js';
import { endTrace, traceRefusal } from '../runtime/tracing/task-spans.js';
import { ActivityRuns } from './activity-runs.js';
import { entryPoint, type Implementation, onConversation, onRuntime, onTask } from './entry-point.js';
import { showingFailure } from './failed-result.js';

type InputOf<Name extends keyof TaskActivities> = Parameters<TaskActivities[Name]>[0];
type Implementations = {
  [Name in keyof TaskActivities]: Implementation<InputOf<Name>, Awaited<ReturnType<TaskActivities[Name]>>>;
};

const servedReads = Object.fromEntries(
  Object.entries(reads).map(([name, read]) => [
    name,
    ({ store }: Runtime, input: never, signal: AbortSignal) => read({ store, signal, pageChars }, input),
  ]),
) as Pick<Implementations, ReadName>;

export const implementations: Implementations = {
  beginTask: (runtime, input) => traceRefusal(runtime, input, beginTask(runtime, input)),
  planTask: onConversation(async (task, input: InputOf<'planTask'>) => {
    const reply = await planTask(task, input);
    if (reply.kind === 'question') return reply;
    await checkpointPlan(task, reply);
    return storeLargeSteps(task, { ...reply, ...(await withPlanApproval(task, reply)) });
  }),
  revisePlan: onConversation(async (task, input: InputOf<'revisePlan'>) => {
    const revision = await revisePlan(task, input);
    await checkpointRevision(task, input, revision);
    return storeLargeSteps(task, await withRevisionApproval(task, input, revision));
  }),
  saveCheckpoint: onTask(saveCheckpoint),
  openStep: onTask(openStep),
  callTool: onTask(async (task, input: InputOf<'callTool'>) =>
    showingFailure(await callTool(task, input), (reply) => {
      if (reply.kind === 'unknown_outcome') return { code: reply.kind, message: reply.message };
      return reply.kind === 'failed' ? reply.reason : undefined;
    }),
  ),
  checkEdit: onTask(checkEdit),
  checkReplan: onTask(checkReplan),
  saveEvents: onTask(saveEvents),
  takeEvents: onTask(takeEvents),
  onWaiting: onTask(onWaiting),
  onEnd,
  takeTurn: onConversation(takeTurn),
  prepareWait: onTask(prepareWait),
  joinItems: onTask(joinItems),
  nextRound: onTask(nextRound),
  joinRounds: onTask(joinRounds),
  saveValue: onTask(async (task, { value, waitId }: InputOf<'saveValue'>) => {
    const saved = await task.save(value);
    await keepValue(task.store.db, task.record, `verdict:${waitId}`, saved);
    return saved;
  }),
  archiveValues: onTask(archiveValues),
  judgeResult: onTask(judgeResult),
  reflect: onConversation(reflect),
  reviewProgress: onConversation(reviewProgress),
  writeAnswer: onTask(async (task, input: InputOf<'writeAnswer'>) => {
    await task.loadMessages();
    return writeAnswer(task, input);
  }),
  observe: onConversation(observe),
  prepareOrder: onTask(prepareOrder),
  checkOrder: onRuntime(checkOrder),
  acceptOrder: onTask(acceptOrder),
  requestSlot: onRuntime(requestSlot),
  listUnknownWrites: onTask(listUnknownWrites),
  checkObstacles: onTask(checkObstacles),
  askPolicy,
  holdWrites: onTask(holdWrites),
  settleWrite: onRuntime(settleWrite),
  findLastQuestion: onTask(findLastQuestion),
  nextUndo: onTask(nextUndo),
  undoWrite: onRuntime(async (runtime, input: InputOf<'undoWrite'>, signal) =>
    showingFailure(await undoWrite(runtime, input, signal), (reply) =>
      reply.kind === 'settled' && reply.problem
        ? { code: reply.failed ? 'undo_failed' : 'not_undone', message: reply.problem }
        : undefined,
    ),
  ),
  abandonUndo: onTask(abandonUndo),
  recordEvents: onTask(async () => {}),
  // It has only a few attempts, which an outage of the store must not use up.
  learn: (runtime, input, signal) =>
    retryDuringOutage(runtime.store, signal, () => onTask(learn)(runtime, input, signal)),
  closeTask: onTask(async (task, input: InputOf<'closeTask'>) => endTrace(task, await closeTask(task, input))),
  cancelTask,
  saveMessage: onTask(saveMessage),
  routeMessage,
  uploadPiece,
  ...servedReads,
  // A worker knows its agents, also those that have had no task.
  readMessages: ({ store, agents }, input) =>
    readMessagesOf({ store, pageChars }, { ...input, agent: findAgent(agents, input.agent).definition.name }),
  listSessions: ({ store, agents }, input) =>
    listSessionsOf(store, { ...input, agent: findAgent(agents, input.agent).definition.name }),
  followLogs: (runtime, input) =>
    longPoll(runtime, (signal) => reads.followLogs({ store: runtime.store, signal, pageChars }, input)),
  awaitChange: (runtime, input) =>
    longPoll(runtime, (signal) => reads.awaitChange({ store: runtime.store, signal, pageChars }, input)),
  async readAftermath({ store }, { taskId }) {
    const found = await store.tasks.find(taskId);
    return found ? readAftermath(store, found.record) : null;
  },
  previewRerun,
  listStoredTasks: (runtime, input) => erasureIn(runtime).listStoredTasks(input),
  eraseTasks: (runtime, input) => erasureIn(runtime).eraseTasks(input),
  eraseRemainder: (runtime, input) => erasureIn(runtime).eraseRemainder(input),
};

export type Activities = Record<string, (input: never) => Promise<unknown>>;

/** It needs no store, so a task takes commands during an outage too. */
export const clockActivity: Activities = { [activityType('readClock')]: async () => Date.now() };

export function activitiesFor(runtime: () => Promise<Runtime>): Activities {
  const runs = new ActivityRuns(runtime);
  const entries = Object.entries<Implementation<never, unknown>>(implementations);
  return {
    ...Object.fromEntries(entries.map(([name, run]) => [activityType(name), entryPoint(runs, run)])),
    ...clockActivity,
  };
}
