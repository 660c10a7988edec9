// Takes each call to its outcome, which may need an approval, a resource's slot, an event, a resolution or a fallback.

import type { CallOutcome } from '../contracts/calls.js';
import {
  applyCallReply,
  applyCallVerdict,
  applyStepOutcome,
  requestFor,
  waitsForEarlierCall,
} from '../decisions/calls.js';
import { hasUnseenMessages, overtaken } from '../decisions/messages.js';
import { toolCallLimit } from '../decisions/scheduling.js';
import { afterFailedWrite, applyOutcomes } from '../decisions/turns.js';
import { type Call, callsOf, type InputRequest, type Work, workName } from '../machine/work.js';
import { joinBatch } from './local-calls.js';
import { isOver } from './outside-events.js';
import { isSettled } from './planning.js';
import { passOver } from './rehearsing.js';
import { hasSlot, releaseSlot } from './slots.js';
import { activityJob, type Task } from './task.js';
import { callOwner, findWork } from './work-jobs.js';

interface About {
  work: string;
  position: string;
  isProbe?: boolean;
}

/** How soon a write is tried again that the store holds, though this task has heard of no pause. */
const heldRetry = 500;

const callTool = activityJob<'callTool', About>('callTool', {
  done(task, reply, about) {
    const { state } = task;
    const [work, call] = findCall(task, about);
    if (reply.kind === 'deferred') {
      if (about.isProbe) state.probed = Object.assign(state.probed ?? {}, { [work.stepId]: true });
      return;
    }
    releaseSlot(task, call);
    applyCallReply(task, work, call, reply);
    if (reply.kind === 'held' && task.isActive) {
      // The hold may be this task's own, from before a reset. One of a controller's is lifted when that resumes.
      state.held = true;
      call.retryAt = state.now + heldRetry;
    }
    gatherOutcomes(task, work);
  },
  failed(task, { code, message }, about, wasCancelled) {
    const [work, call] = findCall(task, about);
    releaseSlot(task, call);
    // A pre-empted read gets no outcome, so it is sent again. If a write's activity fails, its outcome is unknown.
    if (wasCancelled || task.state.ending) return;
    const reason = { code: task.policy(call.tool).write ? 'unknown_outcome' : code, message };
    call.outcome = { kind: 'failed', reason, wrong: false };
    gatherOutcomes(task, work);
  },
});

export const callJobs = [callTool];

function findCall(task: Task, about: About): [Work, Call] {
  const work = findWork(task, about.work);
  return [work, callsOf(work).find(({ position }) => position === about.position) as Call];
}

export function advanceCalls(task: Task, work: Work): void {
  for (const call of callsOf(work)) {
    const owner = callOwner(work, call);
    if (task.isBusy(owner)) {
      if (call.slot?.preempted) task.cancel(owner);
    } else if (!call.outcome) advanceCall(task, work, call);
  }
  if (task.state.phase === 'executing') gatherOutcomes(task, work);
}

function gatherOutcomes(task: Task, work: Work): void {
  const calls = callsOf(work);
  if (calls.some(({ outcome }) => !outcome)) return;
  const outcomes = calls.map(({ outcome }) => outcome as CallOutcome);
  work.fresh = undefined;
  const lacking = outcomes.find((outcome) => outcome.kind === 'failed' && outcome.reason.code === 'not_rehearsed');
  if (lacking?.kind === 'failed') passOver(task, work, lacking.reason.message);
  else if (work.stage.at === 'calls') applyOutcomes(task, work, calls, outcomes);
  else applyStepOutcome(task, work, calls[0] as Call, outcomes[0] as CallOutcome);
}

function advanceCall(task: Task, work: Work, call: Call): void {
  const { state } = task;
  if (!task.isActive || call.slot?.preempted) releaseSlot(task, call);
  if (state.phase !== 'executing') return;
  const { prompt, block, pending } = call;
  if (prompt) {
    if (isSettled(task, prompt)) applyCallVerdict(task, call, prompt, prompt.verdict);
    else if (!prompt.verdict) escalateIfDue(task, prompt);
  } else if (block) {
    // The model would not hear the message until the call had gone through.
    if (work.react && !block.isInDoubt && hasUnseenMessages(task, call.messagesSeen ?? 0))
      change(task, call, { block: undefined, outcome: { kind: 'failed', reason: overtaken, wrong: false } });
  } else if (pending) {
    // The ledger has the job, so the call's next activity records its result, or that its time ran out.
    if (isOver(task, pending)) change(task, call, { pending: undefined, awaited: pending.attempt });
  } else if (call.overtaken) {
    // It goes on only if a plan that was made with all messages still has its step.
    if (task.isActive && !hasUnseenMessages(task)) change(task, call, { overtaken: undefined });
  } else if (waitsForEarlierCall(task, work, call)) {
    if (!call.queued) change(task, call, { queued: true });
  } else if (call.queued) {
    // The task is about to fail, and must not write more on top of an effect that it doesn't know.
    const unknown = callsOf(work).find(
      ({ outcome }) => outcome?.kind === 'failed' && outcome.reason.code === 'unknown_outcome',
    );
    change(task, call, { queued: undefined, outcome: unknown?.outcome ?? afterFailedWrite(task, work, call) });
  } else if (isRuledOutByReplan(task, call) !== (call.withheld === true)) {
    releaseSlot(task, call);
    change(task, call, { withheld: call.withheld ? undefined : true });
  } else if (!call.withheld && task.mayStart && task.hasReached(call.retryAt ?? 0)) send(task, work, call);
}

function change(task: Task, call: Call, fields: Partial<Call>): void {
  Object.assign(call, fields);
  task.changed = true;
}

function escalateIfDue(task: Task, prompt: InputRequest): void {
  const { wait } = prompt;
  if (wait.kind !== 'approval' || !wait.approvers?.escalation) return;
  const { escalation } = wait.approvers;
  if (escalation.escalated || !task.hasReached(Date.parse(escalation.at))) return;
  // The log's entry of the open request may not have left yet, and shares its objects.
  prompt.wait = { ...wait, approvers: { ...wait.approvers, escalation: { ...escalation, escalated: true } } };
  task.changed = true;
}

function hasWaited({ approved, edits, wasBlocked }: Call): boolean {
  return approved !== undefined || edits !== undefined || wasBlocked === true;
}

/** A caller's replan withdraws a call that waits, so an approval or a lift that comes meanwhile doesn't send it. */
function isRuledOutByReplan({ state }: Task, call: Call): boolean {
  return hasWaited(call) && !call.begun && state.replans.some(({ cause }) => cause === 'signal');
}

function send(task: Task, work: Work, call: Call): void {
  const { state } = task;
  const { write = false, resource, local: mayBeLocal } = task.policy(call.tool);
  // Recording the end of a job sends nothing.
  if (resource && call.awaited === undefined) {
    const priority = state.request.priority ?? task.schedule.record(work.stepId).step.priority;
    if (!hasSlot(task, call, { resource, priority, preemptible: !write })) return;
  }
  const running = task.count(callTool);
  if (running >= toolCallLimit(task) || (write && (state.reviewing || state.held || state.inbox?.length))) return;
  const isProbe = work.fresh && state.replans.length > 0;
  if (isProbe && (!mayBeLocal || state.probed?.[work.stepId])) return;
  // A replan may withdraw a call that has waited without asking the ledger.
  const local = mayBeLocal && !hasWaited(call);
  if (local && !joinBatch(task)) return;
  const request = {
    ...requestFor(task, work, call),
    slotUntil: call.slot?.until,
    onlyIfRecorded: isProbe || undefined,
  };
  task.run(callOwner(work, call), callTool, request, {
    about: { work: workName(work), position: call.position, isProbe },
    label: call.tool,
    summary: `${workName(work)}: ${call.tool}`,
    stops: write ? 'write' : 'read',
    deferrable: true,
    local,
    // Eager dispatch saves a round trip, but would keep calls that run side by side on one worker.
    eager: running === 0,
  });
}
