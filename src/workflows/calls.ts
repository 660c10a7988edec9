import { CancellationScope } from '@temporalio/workflow';
import type { CallFailure, CallOutcome, CallReply, CallRequest } from '../core/contracts/calls.js';
import type { ForTask } from '../core/contracts/common.js';
import { toMilliseconds } from '../core/durations.js';
import type { Reason } from '../core/errors.js';
import { dependenciesOf } from '../core/references.js';
import { keepLatest, noteToolOutcome } from '../core/state.js';
import { type Call, nameOf, type Work } from '../core/work.js';
import { reasonOf } from './activities.js';
import { stepInput } from './activity-inputs.js';
import { awaitVerdict, expiryIn, raise } from './human-input.js';
import { withSlot } from './slots.js';
import type { Task } from './task.js';

/** The tool was reached and failed. Any other failure is a refusal, which a fallback must not get round. */
const toolFailures = new Set(['tool_failed', 'tool_timeout', 'invalid_result', 'check_failed', 'worker_lost']);

/** Sees one call through approval, its resource, an unknown outcome and its fallback. */
export async function runCall(task: Task, work: Work, call: Call): Promise<CallOutcome> {
  while (!call.outcome) {
    if (call.prompt) await followPrompt(task, call, call.prompt);
    else await attempt(task, work, call);
  }
  return call.outcome;
}

async function attempt(task: Task, work: Work, call: Call): Promise<void> {
  const { write = false, resource } = task.policy(call.tool);
  const mayCall = (): boolean =>
    task.mayAct(work) && !(write && task.state.reviewing) && task.toolCallsRunning < task.limits.maxParallelTools;
  const send = async (scope: CancellationScope, slotUntil?: number): Promise<void> => {
    while (!mayCall()) await task.until(mayCall);
    task.toolCallsRunning += 1;
    task.state.mayHaveWritten ||= write;
    const summary = `${nameOf(work)}: ${call.tool}`;
    try {
      takeReply(
        task,
        work,
        call,
        await task.act('callTool', { ...requestFor(task, work, call), slotUntil }, { write, scope, summary }),
      );
    } catch (error) {
      // A pre-empted read is simply sent again. Of a write that was cut off from outside, nothing is known.
      const { code, message } = reasonOf(error);
      const reason = { code: write ? 'unknown_outcome' : code, message };
      if (!scope.consideredCancelled) call.outcome = { kind: 'failed', reason, wrong: false };
    } finally {
      task.toolCallsRunning -= 1;
    }
  };
  if (!resource) return send(new CancellationScope());
  const priority = task.state.request.priority ?? task.schedule.record(work.stepId).step.priority;
  return withSlot(task, call, { resource, priority, preemptible: !write }, send);
}

function requestFor(task: Task, work: Work, call: Call): Omit<CallRequest, keyof ForTask> {
  const { tool, args, position, decision, approved, resolution, fallbackFor } = call;
  const { step, revised } = task.schedule.record(work.stepId);
  const { state } = task;
  const chosenByModel = args !== undefined;
  const usesChoice = dependenciesOf(step).some((id) => task.schedule.record(id).taint === 'choice');
  const afterUntrusted = chosenByModel ? work.untrusted : usesChoice || state.planUntrusted;
  const checksRepeats = (chosenByModel || revised) && state.wrongCalls.length > 0;
  return {
    ...stepInput(task, work),
    ...{ tool, args, position, decision, approved, resolution, fallbackFor, revised },
    final: 'tool' in step || undefined,
    afterUntrusted: afterUntrusted || undefined,
    wrongCalls: checksRepeats ? state.wrongCalls : undefined,
  };
}

function takeReply(task: Task, work: Work, call: Call, reply: CallReply): void {
  if (reply.kind === 'slot_expired') return;
  if (reply.kind !== 'approval') work.sent = true;
  if (reply.kind === 'ok' || reply.kind === 'failed') {
    // An error's text comes from the same strangers as a result's.
    if (task.policy(call.tool).untrusted) call.untrusted = true;
    if (reply.kind === 'ok') succeed(task, work, call, reply);
    else fail(task, work, call, reply);
    return;
  }
  const { kind, requestId, attempt, args, message } = reply;
  if (!task.interactive) {
    const reason = {
      code: kind === 'approval' ? 'needs_approval' : kind,
      message: `${message} The task is not interactive, so nobody was asked.`,
    };
    call.outcome = { kind: 'failed', reason, wrong: false };
    return;
  }
  const timeout = kind === 'approval' ? task.limits.approvalTimeout : undefined;
  const prompt = raise(task, {
    id:
      kind === 'approval' ? `approval-${requestId.slice(0, 12)}` : `unknown-${requestId.slice(0, 12)}-${task.serial()}`,
    ...{ kind, taskId: task.id, stepId: work.stepId, tool: call.tool, requestId, message },
    ...('inline' in args ? { args: args.inline } : { argsRef: args.ref }),
    expiresAt: expiryIn(timeout === undefined ? undefined : toMilliseconds(timeout)),
  });
  call.prompt = { ...prompt, attempt, fingerprint: reply.fingerprint };
}

function succeed(task: Task, work: Work, call: Call, outcome: CallOutcome): void {
  noteToolOutcome(task.state, call.tool, work.stepId, true);
  // The world has changed, so a call that was wrong may now be right.
  if (task.policy(call.tool).write) task.state.wrongCalls = [];
  call.outcome = outcome;
}

function fail(task: Task, work: Work, call: Call, failure: CallFailure): void {
  const { code, message } = failure.reason;
  const { fallback, write = false } = task.policy(call.tool);
  if (failure.wrong && failure.fingerprint) keepLatest(task.state.wrongCalls, failure.fingerprint, 20);
  if (toolFailures.has(code)) noteToolOutcome(task.state, call.tool, work.stepId, false);
  const { earlier } = call;
  const reason = earlier ? withFallbackFailure(earlier, failure.reason) : failure.reason;
  if (fallback === undefined || !mayFallBack(task, failure, write)) {
    call.outcome = { ...failure, reason: code === 'skipped' ? failure.reason : reason };
    return;
  }
  if (!write && failure.wrong && failure.fingerprint) {
    task.state.readsForFallback ??= [];
    keepLatest(task.state.readsForFallback, failure.fingerprint, 20);
  }
  task.log('fallback', `${call.tool} failed, so ${fallback} is tried: ${message}`, { stepId: work.stepId });
  call.fallbackFor ??= call.tool;
  Object.assign(call, {
    tool: fallback,
    decision: `fallback for ${call.tool}`,
    earlier: reason,
    resolution: undefined,
  });
}

function mayFallBack(task: Task, { reason: { code }, applied, fingerprint }: CallFailure, write: boolean): boolean {
  if (code === 'repeated_call') return task.state.readsForFallback?.some((read) => read === fingerprint) ?? false;
  return (toolFailures.has(code) || (code === 'invalid_arguments' && !write)) && !applied;
}

/** A fallback that can't help may only repeat the first cause. */
function withFallbackFailure(first: Reason, { code, message }: Reason): Reason {
  const cause = message.slice(message.indexOf(': ') + 2);
  if (code === 'repeated_call' || first.message.includes(cause)) return first;
  return { code: first.code, message: `${first.message} Its fallback failed too. ${message}` };
}

async function followPrompt(task: Task, call: Call, prompt: NonNullable<Call['prompt']>): Promise<void> {
  const verdict = await awaitVerdict(prompt);
  call.prompt = undefined;
  task.changed = true;
  if (verdict?.kind === 'unknown_outcome') {
    call.resolution = { ...verdict.resolution, attempt: prompt.attempt };
  } else if (verdict?.kind === 'approval' && verdict.approved && prompt.wait.kind === 'approval') {
    call.approved = prompt.wait.requestId;
    call.decision += `, approved by ${verdict.by ?? 'a person'}`;
  } else {
    const why = verdict?.kind === 'approval' && verdict.reason ? `: ${verdict.reason}` : '.';
    const message = verdict
      ? `${verdict.by ?? 'A person'} rejected the call of ${call.tool}${why}`
      : `Nobody approved the call of ${call.tool} in time.`;
    if (!verdict) task.note('rejected', message, { stepId: prompt.wait.stepId });
    keepLatest(task.state.wrongCalls, prompt.fingerprint, 20);
    task.state.readsForFallback = task.state.readsForFallback?.filter((read) => read !== prompt.fingerprint);
    call.outcome = { kind: 'failed', reason: { code: 'rejected', message }, wrong: true };
  }
}
