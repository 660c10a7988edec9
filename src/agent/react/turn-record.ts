import type { Value } from '../../core/contracts/values.js';
import type { AssistantMessage } from '../../platform/model/messages.js';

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
