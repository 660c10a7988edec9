import type { CallOutcome } from '../../core/contracts/calls.js';
import type { TurnRequest } from '../../core/contracts/model-activities.js';
import { clip } from '../../core/json.js';
import { summariseResult } from '../../runtime/summarise-result.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { deviationNote, failureNote } from './prompts/executor.js';
import type { CallResponse, TurnRecord } from './turn-record.js';

export type TurnInput = Pick<TurnRecord, 'heard' | 'deviations'>;

/** Merges the workflow's call outcomes with the calls that the previous turn handled itself, in call order. */
export async function collectTurnInput(task: TaskContext, request: TurnRequest, last?: TurnRecord): Promise<TurnInput> {
  const outcomes = request.outcomes.values();
  const heard: CallResponse[] = [];
  for (const [index, { served }] of (last?.calls ?? []).entries()) {
    const tool = task.agent.tools.get(last?.reply.toolCalls?.[index]?.name ?? '');
    heard.push(served ?? (await responseFor(task, outcomes.next().value, tool?.effect !== 'read')));
  }
  // The first message has them all, where no compression can drop one. A new one must also be the last thing said.
  const written = last
    ? task.messages.slice(last.state.messages ?? 0).map((text) => `The user has just written: ${clip(text, 8_000)}`)
    : [];
  return { heard, deviations: [...request.deviations.map(deviationNote), ...written] };
}

async function responseFor(
  task: TaskContext,
  outcome: CallOutcome | undefined,
  isWrite: boolean,
): Promise<CallResponse> {
  if (!outcome) return { note: 'The call was not made.' };
  if (outcome.kind === 'failed') {
    return {
      note: failureNote(outcome),
      result: await saveResult(task, outcome.reason.message),
      wrote: outcome.applied,
    };
  }
  return { result: { value: outcome.value, summary: summariseResult(await task.load(outcome.value)) }, wrote: isWrite };
}

export async function saveResult(task: TaskContext, text: string): Promise<CallResponse['result']> {
  return { value: await task.save(text), summary: summariseResult(text) };
}
