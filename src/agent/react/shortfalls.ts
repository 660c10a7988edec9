// What a step's answer falls short of by rule, whatever the model says of it.
import type { CallOutcome } from '../../core/contracts/calls.js';
import type { Shortfall } from '../../core/events.js';
import { clip } from '../../core/json.js';
import type { TaskContext } from '../../runtime/task-context.js';
import type { StepState, TurnRecord } from './turn-record.js';

/** A failed write stands until a later write works. A round in which every read failed stands until any call works. */
export function failureAfter(
  task: TaskContext,
  standing: StepState['failure'],
  last: TurnRecord | undefined,
  outcomes: CallOutcome[],
): StepState['failure'] {
  const sent = (last?.reply.toolCalls ?? []).filter((_, index) => !last?.calls[index]?.served);
  const calls = outcomes.map((outcome, index) => {
    const tool = sent[index]?.name ?? '';
    const failed = outcome.kind === 'failed' && !outcome.applied;
    const why = failed ? `The call of ${tool} failed: ${clip(outcome.reason.message, 300)}` : '';
    return { why, isWrite: task.agent.tools.get(tool)?.effect !== 'read' };
  });
  const failedWrite = calls.find(({ why, isWrite }) => why && isWrite);
  if (failedWrite) return failedWrite;
  if (calls.length === 0 || (standing?.isWrite && !calls.some(({ isWrite }) => isWrite))) return standing;
  return calls.every(({ why }) => why) ? calls[0] : undefined;
}

/** `gaps` names what the step was given and never saw. */
export function shortfallsOf({ failure }: StepState, gaps: string[], said: Shortfall[]): Shortfall[] {
  return [...(failure ? [failure.why] : []), ...gaps, ...said.map(({ why }) => why)].map((why) => ({ why }));
}
