// The ReAct loop of an instruction step: a turn of the model, then its calls, then the next turn.

import type { CallOutcome } from '../contracts/calls.js';
import type { Turn } from '../contracts/model-activities.js';
import { type Call, callsOf, type Stage, type Work } from '../machine/work.js';
import { hasUnseenMessages, noteMessages, overtaken, takeUpAgain } from './messages.js';
import { acceptResult, handleFailure, isOverdue } from './recovery.js';
import type { TaskMachine } from './task-machine.js';

/** The stage that takes the place of a further turn, where the step is out of rounds or far over its time. */
export function stageInsteadOfTurn(task: TaskMachine, work: Work, round: number): Stage | undefined {
  const { maxReactSteps } = task.limits;
  // Each message is a new request, and gets its own rounds.
  if (round >= maxReactSteps * (1 + (task.state.messages ?? 0))) {
    const message = `The model had not finished after ${maxReactSteps} rounds. Raise limits.maxReactSteps, or split the work.`;
    const final = task.state.brief?.named && task.state.plan?.origin === 'mode';
    return { at: 'failed', reason: { code: 'max_react_steps', message }, final };
  }
  if (work.overdue || !isOverdue(task, work)) return undefined;
  work.overdue = true;
  const message = `The step has run for ${Math.round((task.now() - work.startedAt) / 1000)} s, far over its expected duration.`;
  return { at: 'reflect', trouble: { reason: { code: 'overdue', message } } };
}

export function applyTurn(task: TaskMachine, work: Work, round: number, turn: Turn): void {
  work.react = { round: round + 1, previous: turn.turn, outcomes: [], unseen: [] };
  const { messagesSeen = 0 } = turn;
  const { plan } = task.state;
  noteMessages(task, messagesSeen);
  if (plan?.origin === 'mode') plan.messagesSeen = messagesSeen;
  if (turn.kind === 'calls') {
    const decision = `round ${round + 1} of the executor`;
    const calls = turn.calls.map((call, index) => ({ ...call, position: `${round}.${index}`, decision, messagesSeen }));
    // These were chosen without the latest message, so they decide nothing about what was set aside.
    work.stage = { at: 'calls', calls: hasUnseenMessages(task, messagesSeen) ? calls : takeUpAgain(task, work, calls) };
  } else if (hasUnseenMessages(task, messagesSeen)) work.stage = { at: 'turn' };
  else {
    takeUpAgain(task, work, undefined);
    if (turn.kind === 'answer') acceptResult(task, work, turn.value);
    else work.stage = { at: 'failed', reason: turn.reason, final: task.state.plan?.origin === 'mode' };
  }
}

/** These calls were not sent, and nothing is wrong that reflection could mend. */
const notices = [overtaken.code, 'repeated_write', 'not_sent'];

/** A model chose the later writes of its reply on the assumption that the earlier ones would be made. */
export function afterFailedWrite(task: TaskMachine, work: Work, call: Call): CallOutcome | undefined {
  const hasFailed = ({ tool, outcome }: Call): unknown =>
    task.policy(tool).write && outcome?.kind === 'failed' && !notices.includes(outcome.reason.code);
  if (!task.policy(call.tool).write || !callsOf(work).some(hasFailed)) return undefined;
  const message = 'The call was not made, because a write before it failed. Call again if it is still wanted.';
  return { kind: 'failed', reason: { code: 'not_sent', message }, wrong: false };
}

/** A turn counts as a failure only if all of its calls failed. Otherwise the model sees the outcomes and goes on. */
export function applyOutcomes(task: TaskMachine, work: Work, calls: Call[], outcomes: CallOutcome[]): void {
  if (work.react) work.react.outcomes = outcomes;
  const failures = outcomes.flatMap((outcome, index) =>
    outcome.kind === 'failed' && !notices.includes(outcome.reason.code)
      ? [{ ...outcome, call: calls[index] as Call }]
      : [],
  );
  const unknown = failures.find(({ reason }) => reason.code === 'unknown_outcome');
  const [failure] = failures;
  if (unknown) {
    work.stage = { at: 'failed', reason: unknown.reason };
  } else if (failure && failures.length === calls.length) {
    const { reason, wrong, applied, call } = failure;
    handleFailure(task, work, {
      reason,
      wrong,
      applied,
      call: { tool: call.fallbackFor ?? call.tool, args: call.args },
    });
  } else {
    if (calls.length > 0) work.failures = 0;
    work.stage = { at: 'turn' };
  }
}

/** Whether the step's result will be the task's output as it stands. */
export function isAnswer({ state: { plan, steps } }: TaskMachine, { stepId, item }: Work): boolean {
  if (!plan || plan.needsAnswer || item !== undefined) return false;
  if (plan.output === undefined) return steps.at(-1)?.step.id === stepId;
  return typeof plan.output === 'string' && plan.output.replaceAll(' ', '') === `{{steps.${stepId}}}`;
}
