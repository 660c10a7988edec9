import type { CallOutcome } from '../../core/contracts/calls.js';
import type { TurnRequest } from '../../core/contracts/judgement.js';
import type { Value } from '../../core/contracts/values.js';
import type { AssistantMessage } from '../../platform/model/messages.js';
import { summarise } from '../../runtime/summarise.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { deviationNote, failureNote } from './prompts/executor.js';

/** What a step looks up once, because a second look could give something else. */
export interface Start {
  recalled: { session: string[]; notes: string[] };
  /** What went wrong in earlier attempts at the step. */
  deviations: string[];
  tools: string[];
  /** The step may use more tools than these. */
  partial: boolean;
}

/** What one turn hands to the next. Its size does not grow with the number of turns. */
export interface StepState {
  /** The artifact with the step's `Start`. */
  start: string;
  turns: number;
  calls: number;
  /** Tools that the model has found beyond the shortlist. */
  found: string[];
  callFailed: boolean;
  /** Unusable replies in a row. */
  mistakes: number;
  refusedAnswers: number;
  jsonProtocol: boolean;
  /** Set once the server has refused a request as too long. */
  maxRoom?: number;
  folded: number;
  summarised: number;
  /** The artifact with the `Fold`. */
  fold?: string;
}

/** What the model is told of a call: the runtime's words, a result, or both. */
export interface Heard {
  note?: string;
  result?: { value: Value; summary: string };
  wrote?: boolean;
}

export interface RecordedCall {
  handle: string;
  /** Present where the turn dealt with the call itself. The other calls' outcomes come with the next turn. */
  served?: Heard;
}

/** One turn's artifact. It holds only what is new. */
export interface TurnRecord {
  previous?: string;
  /** What answered the previous turn: an entry for each of its calls, and feedback. */
  heard: Heard[];
  deviations: string[];
  reply: AssistantMessage;
  answered: boolean;
  calls: RecordedCall[];
  /** Why this turn refused the reply. */
  feedback?: string;
  state: StepState;
}

export type Answering = Pick<TurnRecord, 'heard' | 'deviations'>;

/** Joins the workflow's outcomes with the calls that the previous turn served itself, in the order of the calls. */
export async function hear(task: TaskContext, request: TurnRequest, last?: TurnRecord): Promise<Answering> {
  const outcomes = request.outcomes.values();
  const heard: Heard[] = [];
  for (const [index, { served }] of (last?.calls ?? []).entries()) {
    const tool = task.agent.tools.get(last?.reply.toolCalls?.[index]?.name ?? '');
    heard.push(served ?? (await hearOutcome(task, outcomes.next().value, tool?.effect !== 'read')));
  }
  return { heard, deviations: request.deviations.map(deviationNote) };
}

async function hearOutcome(task: TaskContext, outcome: CallOutcome | undefined, isWrite: boolean): Promise<Heard> {
  if (!outcome) return { note: 'The call was not made.' };
  if (outcome.kind === 'failed') {
    return { note: failureNote(outcome), result: await resultOf(task, outcome.reason.message), wrote: outcome.applied };
  }
  return { result: { value: outcome.value, summary: summarise(await task.load(outcome.value)) }, wrote: isWrite };
}

export async function resultOf(task: TaskContext, text: string): Promise<Heard['result']> {
  return { value: await task.save(text), summary: summarise(text) };
}
