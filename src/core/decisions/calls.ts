// What is sent for a tool call, and what follows from each reply: an outcome, a request to a person, or a fallback.

import { openApprovers } from '../approvers.js';
import type {
  AttemptResolution,
  Blocked,
  CallFailure,
  CallOutcome,
  CallReply,
  CallRequest,
  GuardedStep,
  InputNeeded,
} from '../contracts/calls.js';
import type { ForTask } from '../contracts/common.js';
import { toMilliseconds } from '../durations.js';
import type { Reason } from '../errors.js';
import { clip } from '../json.js';
import { countToolOutcome, isModelsWork, keepLatest } from '../machine/state.js';
import {
  approvalIn,
  type Block,
  type Call,
  type CallInputRequest,
  callsOf,
  type Verdict,
  type Work,
} from '../machine/work.js';
import { joinTaints } from '../plans/taint.js';
import { guardedInput, guardsOf, isResultUsed, sharedArguments, taintOfCall } from './call-context.js';
import { noteEdit } from './edits.js';
import { expiryIn, openRequest, refusedCalls } from './input-requests.js';
import { hasUnseenMessages, noteMessages, overtaken } from './messages.js';
import { acceptResult, handleFailure } from './recovery.js';
import type { TaskMachine } from './task-machine.js';

/** The tool was reached and failed. Any other failure is a refusal, which a fallback must not bypass. */
const toolFailures = new Set(['tool_failed', 'tool_timeout', 'invalid_result', 'check_failed', 'worker_lost']);

/** Workers of two deploys may correct each other, and a resource's name may differ each time it is asked for. */
const maxCorrections = 10;

export function requestFor(task: TaskMachine, work: Work, call: Call): Omit<CallRequest, keyof ForTask> {
  const { tool, args, position, decision, approved, approvedArgs, resolution, fallbackFor, corrections = 0 } = call;
  const { step, revised } = task.schedule.record(work.stepId);
  const { state } = task;
  const chosenByModel = args !== undefined;
  const guards = task.policy(tool).write ? guardsOf(task, step) : undefined;
  const checksRepeats = (chosenByModel || revised) && state.wrongCalls.length > 0;
  return {
    ...guardedInput(task, work, guards),
    tool,
    args,
    position,
    decision,
    approved,
    approvedArgs,
    approvals: call.approvals,
    edits: call.edits,
    awaited: call.awaited,
    resolution,
    fallbackFor,
    revised,
    policy: corrections < maxCorrections ? task.policy(tool) : undefined,
    messagesSeen: call.messagesSeen ?? state.plan?.messagesSeen ?? 0,
    final: 'tool' in step || undefined,
    byModel: chosenByModel || isModelsWork(state) || undefined,
    taint: taintOfCall(task, work, call),
    guards,
    orderGuards: task.policy(tool).write
      ? state.lineage?.guards?.map((one) => afterWaits(one, state.waits))
      : undefined,
    needsOutput: (resolution && 'tool' in step && isResultUsed(task, step.id)) || undefined,
    wrongCalls: checksRepeats ? state.wrongCalls : undefined,
    baseRunId: state.baseRunId === state.run.runId ? undefined : state.baseRunId,
  };
}

/** The controller's waits and this task's own both count. */
function afterWaits(order: GuardedStep, waits = 0): GuardedStep {
  return { ...order, guards: { ...order.guards, waits: (order.guards.waits ?? 0) + waits || undefined } };
}

export function applyCallReply(task: TaskMachine, work: Work, call: Call, reply: CallReply): void {
  if (reply.kind === 'deferred' || (reply.kind === 'held' && reply.unsent)) return;
  if (reply.kind === 'blocked') {
    Object.assign(call, { block: blockOf(task, reply), wasBlocked: true, begun: reply.isInDoubt });
    work.fresh = undefined;
    work.sent ||= !reply.unsent || undefined;
    return;
  }
  if (reply.kind !== 'policy') {
    work.fresh = undefined;
    call.begun = reply.kind === 'approval' || reply.kind === 'overtaken' ? undefined : true;
  }
  if (reply.kind === 'slot_expired' || reply.kind === 'held') return;
  if (reply.kind === 'overtaken') {
    noteMessages(task, reply.messages);
    if (work.react) call.outcome = { kind: 'failed', reason: overtaken, wrong: false };
    else call.overtaken = true;
    task.changed = true;
    return;
  }
  if (reply.kind === 'policy') {
    call.corrections = (call.corrections ?? 0) + 1;
    task.setPolicy(call.tool, reply.policy);
    return;
  }
  call.awaited = undefined;
  if (reply.kind === 'approval' && work.react && hasUnseenMessages(task, call.messagesSeen ?? 0)) {
    // The model would not hear the message until someone had settled the request.
    call.outcome = { kind: 'failed', reason: overtaken, wrong: false };
    return;
  }
  if (reply.kind !== 'approval') work.sent = true;
  if (reply.kind === 'pending') {
    const { claim, attempt, until } = reply;
    call.pending = { ...claim, attempt, until, write: task.policy(call.tool).write === true };
    task.changed = true;
  } else if (reply.kind === 'ok' || reply.kind === 'failed') {
    // An untrusted tool's error text is as untrusted as its result.
    if (task.policy(call.tool).untrusted) work.taint = joinTaints(work.taint, [call.tool]);
    if (reply.kind === 'ok') succeed(task, work, call, reply);
    else fail(task, work, call, reply);
    if (call.outcome) noteEdit(task, work, call);
  } else askPerson(task, work, call, reply);
}

export function blockOf(task: TaskMachine, { on, reason, isInDoubt }: Blocked): Block {
  task.changed = true;
  return { on, reason, isInDoubt, since: task.now(), checkAt: 0 };
}

function askPerson(task: TaskMachine, work: Work, call: Call, reply: InputNeeded): void {
  const { kind, requestId, attempt, args, origins, message, quorum, approvals, settlesAt } = reply;
  if (!task.interactive) {
    const reason = {
      code: kind === 'approval' ? 'needs_approval' : kind,
      message: `${message} The task is not interactive, so nobody was asked.`,
    };
    call.outcome = { kind: 'failed', reason, wrong: false };
    return;
  }
  const timeout = kind === 'approval' ? task.limits.approvalTimeout : undefined;
  const id = `${kind === 'approval' ? 'approval' : 'unknown'}-${requestId.slice(0, 12)}`;
  // A verdict that was meant for an earlier request about the same call must not settle this one.
  const isFirst = kind === 'approval' && call.approved !== requestId && !call.edits;
  if (reply.dropsEdit) call.edits?.pop();
  const { step } = task.schedule.record(work.stepId);
  const sharedWith = kind === 'approval' && !call.args ? sharedArguments(task, step) : undefined;
  const reason = kind === 'approval' && 'tool' in step && step.reason ? clip(step.reason, 300) : undefined;
  const kept = Object.entries(sharedWith ?? {}).map(
    ([name, others]) => `A change to "${name}" won't reach: ${others.join(', ')}.`,
  );
  const prompt = openRequest(task, {
    id: isFirst ? id : `${id}-${task.nextSerial()}`,
    kind,
    taskId: task.id,
    stepId: work.stepId,
    tool: call.tool,
    requestId,
    message: [message, ...(reason ? [`The plan's reason: ${JSON.stringify(reason)}.`] : []), ...kept].join(' '),
    reason,
    origins,
    sharedWith,
    ...(settlesAt && { settlesAt }),
    ...(quorum && { approvers: openApprovers(quorum, approvals ?? [], task.now()) }),
    ...('inline' in args ? { args: args.inline } : { argsRef: args.ref }),
    expiresAt: expiryIn(task, timeout === undefined ? undefined : toMilliseconds(timeout)),
  });
  call.prompt = { ...prompt, attempt, fingerprint: reply.fingerprint, pinned: reply.pinned, approvals };
}

function succeed(task: TaskMachine, work: Work, call: Call, outcome: CallOutcome): void {
  countToolOutcome(task.state, call.tool, work.stepId, true);
  if (work.react && outcome.kind === 'ok' && outcome.hasNoResult) {
    const message = `The model went on without the result of ${call.tool}, and might do otherwise with it.`;
    task.log('not_rehearsed', message, { stepId: work.stepId, data: { path: task.path, item: work.item } });
  }
  // The world has changed, so a call that was wrong may now be right.
  if (task.policy(call.tool).write) task.state.wrongCalls = [];
  call.outcome = outcome;
}

function fail(task: TaskMachine, work: Work, call: Call, failure: CallFailure): void {
  const { code, message } = failure.reason;
  const { fallback, write = false } = task.policy(call.tool);
  if (failure.wrong && failure.fingerprint) keepLatest(task.state.wrongCalls, failure.fingerprint, 20);
  if (toolFailures.has(code)) countToolOutcome(task.state, call.tool, work.stepId, false);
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

function mayFallBack(
  task: TaskMachine,
  { reason: { code }, applied, fingerprint }: CallFailure,
  write: boolean,
): boolean {
  if (code === 'repeated_call') return task.state.readsForFallback?.some((read) => read === fingerprint) ?? false;
  return (toolFailures.has(code) || (code === 'invalid_arguments' && !write)) && !applied;
}

/** Joins both failures in one message, unless the second only repeats the first. */
function withFallbackFailure(first: Reason, { code, message }: Reason): Reason {
  const cause = message.slice(message.indexOf(': ') + 2);
  if (code === 'repeated_call' || first.message.includes(cause)) return first;
  return { code: first.code, message: `${first.message} Its fallback failed too. ${message}` };
}

/** `verdict` is absent where the request expired. */
export function applyCallVerdict(task: TaskMachine, call: Call, prompt: CallInputRequest, verdict?: Verdict): void {
  call.prompt = undefined;
  task.changed = true;
  if (verdict?.kind === 'unknown_outcome') {
    call.resolution = resolutionOf(prompt);
  } else if (verdict?.kind === 'approval' && verdict.approved && prompt.wait.kind === 'approval') {
    const { by, stored, args } = verdict;
    const edited = stored ?? (args === undefined ? undefined : { inline: args });
    const { requestId, tool, args: inline = null, argsRef: ref } = prompt.wait;
    // A request that 0.1.0 opened has no pin.
    const shown = prompt.pinned ?? { args: ref ? { ref, bytes: 0 } : { inline } };
    if (edited) call.edits = [...(call.edits ?? []), { args: edited, shown, tool, by }];
    call.approved = edited ? undefined : requestId;
    call.approvedArgs = edited ? undefined : prompt.pinned;
    const agreed = edited ? [] : (prompt.wait.approvers?.agreed ?? []);
    const earlier = edited ? [] : (prompt.approvals ?? []);
    const added = agreed.filter((one) => !earlier.some((other) => other.by === one.by && other.at === one.at));
    call.approvals = [...earlier, ...added, approvalIn(verdict)];
    const names = [...added.map((one) => one.by), by ?? 'a person'].join(' and ');
    call.decision += `, approved by ${names}${edited ? ' with other arguments' : ''}`;
  } else if (verdict?.kind === 'approval' && verdict.withdrawn) {
    // Only a task that was handed over by an earlier release has such a verdict.
    call.outcome = { kind: 'failed', reason: overtaken, wrong: false };
  } else {
    const why = verdict?.kind === 'approval' && verdict.reason ? `: ${verdict.reason}` : '.';
    const message = verdict
      ? `${verdict.by ?? 'A person'} rejected the call of ${call.tool}${why}`
      : `Nobody approved the call of ${call.tool} in time.`;
    if (!verdict) task.log('rejected', message, { stepId: prompt.wait.stepId, data: refusedCalls(task, prompt) });
    keepLatest(task.state.wrongCalls, prompt.fingerprint, 20);
    task.state.readsForFallback = task.state.readsForFallback?.filter((read) => read !== prompt.fingerprint);
    call.outcome = { kind: 'failed', reason: { code: 'rejected', message }, wrong: true };
  }
}

function resolutionOf({ wait, verdict, attempt }: CallInputRequest): AttemptResolution | undefined {
  if (verdict?.kind !== 'unknown_outcome' || wait.kind !== 'unknown_outcome') return undefined;
  return { ...verdict.resolution, attempt, requestId: wait.requestId };
}

/** What people have said of unknown outcomes, and no activity has taken to the ledger yet. */
export function unrecordedResolutions({ state }: TaskMachine): AttemptResolution[] {
  const open = state.works.flatMap(callsOf).filter((call) => !call.outcome);
  return open.flatMap((call) => (call.prompt ? resolutionOf(call.prompt) : call.resolution) ?? []);
}

/** The calls of one reply keep their order, except that reads with no write between them run together. */
export function waitsForEarlierCall(task: TaskMachine, work: Work, call: Call): boolean {
  const calls = callsOf(work);
  const isWrite = ({ tool }: Call): boolean => task.policy(tool).write === true;
  return calls.slice(0, calls.indexOf(call)).some((earlier) => !earlier.outcome && (isWrite(earlier) || isWrite(call)));
}

/** The outcome of a tool step's one call is the outcome of the step. */
export function applyStepOutcome(task: TaskMachine, work: Work, call: Call, outcome: CallOutcome): void {
  const made = { tool: call.fallbackFor ?? call.tool, args: call.args };
  if (outcome.kind === 'ok' && outcome.hasNoResult) {
    task.noteUnrehearsed(work.stepId);
    work.stage = { at: 'completed', value: outcome.value };
  } else if (outcome.kind === 'ok') acceptResult(task, work, outcome.value, made);
  else if (outcome.reason.code === 'skipped') work.stage = { at: 'skipped', reason: outcome.reason };
  else
    handleFailure(task, work, { reason: outcome.reason, call: made, wrong: outcome.wrong, applied: outcome.applied });
}
