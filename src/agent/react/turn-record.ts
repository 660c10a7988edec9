import type { CallOutcome } from '../../core/contracts/calls.js';
import type { Value } from '../../core/contracts/common.js';
import type { TurnRequest } from '../../core/contracts/model-activities.js';
import type { Shortfall } from '../../core/events.js';
import { clip } from '../../core/json.js';
import type { AssistantMessage } from '../../platform/model/messages.js';
import { summariseResult } from '../../runtime/log-decision.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { deviationNote, failureNote } from './executor-prompt.js';

/** What a step looks up once before its first turn. It is stored, because a second lookup could differ. */
export interface StepSetup {
  recalled: { session: string[]; notes: string[] };
  /** What went wrong in earlier attempts at the step. */
  deviations: string[];
  tools: string[];
  /** The step may use more tools than these. */
  partial: boolean;
}

/** What one turn hands to the next. Its size does not grow with the number of turns. */
export interface StepState {
  /** The artifact with the step's `StepSetup`. */
  start: string;
  turns: number;
  calls: number;
  /** Tools that the model has found beyond the shortlist. */
  found: string[];
  /** How many of the user's messages the model has been shown. */
  messages?: number;
  /** The latest failure that no later call has made up for. */
  failure?: { why: string; isWrite: boolean };
  /** The artifact with the `StepNotes`, where the step was given more than fits. */
  notes?: string;
  /** Unusable replies in a row. */
  mistakes: number;
  refusedAnswers: number;
  jsonProtocol: boolean;
  /** Set once the server has refused a request as too long. */
  maxRoom?: number;
  /** Set then too, since a server may count the cap on the reply against its window. */
  uncapped?: boolean;
  folded: number;
  summarised: number;
  /** The artifact with the `Fold`. */
  fold?: string;
}

/** What the model is told about a call: a note from Ynuo, a result, or both. */
export interface CallResponse {
  note?: string;
  result?: { value: Value; summary: string };
  wrote?: boolean;
}

export interface RecordedCall {
  handle: string;
  /** Present if the turn handled the call itself. The other calls' outcomes arrive with the next turn. */
  served?: CallResponse;
}

/** One turn's artifact. It holds only what is new. */
export interface TurnRecord {
  previous?: string;
  /** The responses to the previous turn's calls, one for each. `deviations` is the feedback that came with them. */
  heard: CallResponse[];
  deviations: string[];
  reply: AssistantMessage;
  answered: boolean;
  calls: RecordedCall[];
  /** Why this turn refused the reply. */
  feedback?: string;
  state: StepState;
}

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

// What a step's answer falls short of by rule, whatever the model says of it.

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
