import type { InstructionStep } from '../../core/plans/plan.js';
import { backgroundOf, stepInput } from '../core/decisions/activity-inputs.js';
import { applyOutcomes, applyTurn, isAnswer, stageInsteadOfTurn } from '../core/decisions/turns.js';
import { type Call, type Work, workName } from '../core/work.js';
import { runCall } from './calls.js';
import type { Task } from './task.js';

/** The items of a `forEach` step count as one iteration together, which was spent when the step was opened. */
export function startInstruction(task: Task, work: Work): void {
  const refusal = work.item === undefined && task.spendIteration(`run step "${work.stepId}"`);
  work.stage = refusal ? { at: 'failed', reason: refusal } : { at: 'turn' };
}

/** One round of the ReAct loop: the model reads the last outcomes, and calls tools or answers. */
export async function takeTurn(task: Task, work: Work): Promise<void> {
  work.react ??= { round: 0, outcomes: [], unseen: [] };
  const { round, previous, outcomes, unseen } = work.react;
  const instead = stageInsteadOfTurn(task, work, round);
  if (instead) {
    work.stage = instead;
    return;
  }
  const input = {
    ...stepInput<InstructionStep>(task, work),
    position: `${workName(work)}:${round}`,
    background: backgroundOf(task),
    round,
    previous,
    outcomes,
    deviations: unseen,
    isAnswer: isAnswer(task, work),
  };
  const turn = await task.runWhenActive('takeTurn', input, { summary: `${workName(work)}: round ${round + 1}` });
  applyTurn(task, work, round, turn);
}

export async function makeCalls(task: Task, work: Work, calls: Call[]): Promise<void> {
  applyOutcomes(task, work, calls, await Promise.all(calls.map((call) => runCall(task, work, call))));
}
