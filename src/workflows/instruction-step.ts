import type { InstructionStep } from '../core/plan.js';
import { type Call, nameOf, type Work } from '../core/work.js';
import { backgroundOf, stepInput } from './activity-inputs.js';
import { runCall } from './calls.js';
import { accept, isOverdue, recover } from './recovery.js';
import type { Task } from './task.js';

/** One round of the ReAct loop: the model reads the last outcomes, and calls tools or answers. */
export async function takeTurn(task: Task, work: Work): Promise<void> {
  work.react ??= { round: 0, outcomes: [], unseen: [] };
  const { round, previous, outcomes, unseen } = work.react;
  const { maxReactSteps } = task.limits;
  if (round >= maxReactSteps) {
    const message = `The model had not finished after ${maxReactSteps} rounds. Raise limits.maxReactSteps, or split the work.`;
    work.stage = {
      at: 'failed',
      reason: { code: 'max_react_steps', message },
      final: task.state.brief?.named && task.state.plan?.origin === 'mode',
    };
    return;
  }
  if (!work.overdue && isOverdue(task, work)) {
    work.overdue = true;
    const message = `The step has run for ${Math.round((Date.now() - work.startedAt) / 1000)} s, far over its expected duration.`;
    work.stage = { at: 'reflect', trouble: { reason: { code: 'overdue', message } } };
    return;
  }
  const position = `${nameOf(work)}:${round}`;
  const input = {
    ...stepInput<InstructionStep>(task, work),
    position,
    background: backgroundOf(task),
    round,
    previous,
    outcomes,
    deviations: unseen,
    isAnswer: isAnswer(task, work),
  };
  const turn = await task.act('takeTurn', input, { summary: `${nameOf(work)}: round ${round + 1}` });
  work.react = { round: round + 1, previous: turn.turn, outcomes: [], unseen: [] };
  if (turn.kind === 'answer') accept(task, work, turn.value);
  else if (turn.kind === 'failed')
    work.stage = { at: 'failed', reason: turn.reason, final: task.state.plan?.origin === 'mode' };
  else {
    const calls = turn.calls.map((call, index) => ({
      ...call,
      position: `${round}.${index}`,
      decision: `round ${round + 1} of the executor`,
    }));
    work.stage = { at: 'calls', calls };
  }
}

export async function makeCalls(task: Task, work: Work, calls: Call[]): Promise<void> {
  const outcomes = await Promise.all(calls.map((call) => runCall(task, work, call)));
  if (work.react) work.react.outcomes = outcomes;
  if (calls.some((call) => call.untrusted)) work.untrusted = true;
  const failures = outcomes.flatMap((outcome, index) =>
    outcome.kind === 'failed' ? [{ ...outcome, call: calls[index] as Call }] : [],
  );
  const unknown = failures.find(({ reason }) => reason.code === 'unknown_outcome');
  const [failure] = failures;
  if (unknown) {
    work.stage = { at: 'failed', reason: unknown.reason };
  } else if (failure && failures.length === calls.length) {
    const { reason, wrong, applied, call } = failure;
    recover(task, work, { reason, wrong, applied, call: { tool: call.fallbackFor ?? call.tool, args: call.args } });
  } else {
    if (calls.length > 0) work.failures = 0;
    work.stage = { at: 'turn' };
  }
}

function isAnswer({ state: { plan, steps } }: Task, { stepId, item }: Work): boolean {
  if (!plan || plan.needsAnswer || item !== undefined) return false;
  if (plan.output === undefined) return steps.at(-1)?.step.id === stepId;
  return typeof plan.output === 'string' && plan.output.replaceAll(' ', '') === `{{steps.${stepId}}}`;
}
