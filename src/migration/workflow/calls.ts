import { CancellationScope, sleep } from '@temporalio/workflow';
import type { CallOutcome } from '../../core/contracts/calls.js';
import { applyCallReply, applyCallVerdict, requestFor, waitsForEarlierCall } from '../core/decisions/calls.js';
import { hasUnseenMessages } from '../core/decisions/messages.js';
import { toolCallLimit } from '../core/decisions/scheduling.js';
import { type Call, type CallInputRequest, callsOf, type Work, workName } from '../core/work.js';
import { reasonOf } from './activities.js';
import { awaitVerdict } from './human-input.js';
import { addToBatch, endBatch, isBatchFull } from './local-batch.js';
import { awaitEvent } from './outside-events.js';
import { withSlot } from './slots.js';
import { storeCommandEffects } from './storing.js';
import type { Task } from './task.js';

/** Runs one call to its outcome, which may take an approval, a resource's slot, an event, a person's resolution or a fallback. */
export async function runCall(task: Task, work: Work, call: Call): Promise<CallOutcome> {
  while (!call.outcome) {
    if (call.prompt) await awaitCallVerdict(task, call, call.prompt);
    else if (call.pending) await awaitJob(task, call, call.pending);
    else if (call.overtaken) await awaitRevision(task, work, call);
    else await attempt(task, work, call);
  }
  return call.outcome;
}

async function attempt(task: Task, work: Work, call: Call): Promise<void> {
  if (waitsForEarlierCall(task, work, call) && task.patched('orderedCalls')) return awaitEarlierCalls(task, work, call);
  call.queued = undefined;
  const { write = false, resource, local } = task.policy(call.tool);
  const { state } = task;
  const limit = toolCallLimit(task);
  const mayCall = (): boolean =>
    task.mayRun(work) &&
    !(write && (state.reviewing || state.held || state.inbox?.length)) &&
    task.toolCallsRunning < limit;
  const send = async (scope: CancellationScope, slotUntil?: number): Promise<void> => {
    while (!mayCall() || (local && isBatchFull(task))) await (mayCall() ? endBatch(task) : task.waitFor(mayCall));
    task.toolCallsRunning += 1;
    if (local) addToBatch(task);
    state.mayHaveWritten ||= write;
    const summary = `${workName(work)}: ${call.tool}`;
    try {
      const request = { ...requestFor(task, work, call), slotUntil };
      // Eager dispatch saves a round trip, but would keep calls that run side by side on one worker.
      const allowEagerDispatch = task.toolCallsRunning === 1;
      const reply = await task.runWhenActive('callTool', request, { write, local, scope, summary, allowEagerDispatch });
      applyCallReply(task, work, call, reply);
      if (reply.kind === 'held') await awaitRelease(task);
    } catch (error) {
      // A pre-empted read gets no outcome, so it is sent again. If a write's activity fails, its outcome is unknown.
      const { code, message } = reasonOf(error);
      const reason = { code: write ? 'unknown_outcome' : code, message };
      if (!scope.consideredCancelled) call.outcome = { kind: 'failed', reason, wrong: false };
    } finally {
      task.toolCallsRunning -= 1;
    }
  };
  // Recording the end of a job sends nothing.
  if (!resource || call.awaited !== undefined) return send(new CancellationScope());
  const priority = state.request.priority ?? task.schedule.record(work.stepId).step.priority;
  return withSlot(task, call, { resource, priority, preemptible: !write }, send);
}

/** The ledger has the job, so the call's next activity records its result, or that its time ran out. */
async function awaitJob(task: Task, call: Call, pending: NonNullable<Call['pending']>): Promise<void> {
  await awaitEvent(task, pending);
  Object.assign(call, { pending: undefined, awaited: pending.attempt });
  task.changed = true;
}

/** The call goes on only if a plan that was made with all messages still has its step. */
async function awaitRevision(task: Task, work: Work, call: Call): Promise<void> {
  await task.waitFor(() => task.mayRun(work) && !hasUnseenMessages(task));
  call.overtaken = undefined;
}

async function awaitEarlierCalls(task: Task, work: Work, call: Call): Promise<void> {
  call.queued = true;
  await task.waitFor(() => !waitsForEarlierCall(task, work, call));
  // The task is about to fail, and must not write more on top of an effect that it doesn't know.
  const unknown = callsOf(work).find(
    ({ outcome }) => outcome?.kind === 'failed' && outcome.reason.code === 'unknown_outcome',
  );
  call.outcome = unknown?.outcome;
}

/** The store holds the task's writes, though it may not have heard of a pause. */
async function awaitRelease(task: Task): Promise<void> {
  const { state } = task;
  if (state.paused || state.ending) return;
  // The hold may be this task's own, from before a reset. One of a controller's is lifted when that resumes.
  state.held = true;
  await storeCommandEffects(task);
  await sleep(500);
}

async function awaitCallVerdict(task: Task, call: Call, prompt: CallInputRequest): Promise<void> {
  applyCallVerdict(task, call, prompt, await awaitVerdict(prompt));
}
