import type { Value } from '../../core/contracts/values.js';
import type { Reason } from '../../core/errors.js';
import { asText, clip } from '../../core/json.js';
import { handleCalls } from './handle-calls.js';
import { refusalNote, unreadableNote } from './prompts/executor.js';
import type { ParsedCall, ParsedReply } from './read-reply.js';
import type { TurnContext } from './turn-context.js';
import type { RecordedCall } from './turn-record.js';

/** What the workflow does next after a reply, and what the model will be told. */
export interface TurnOutcome {
  next:
    | { kind: 'calls'; calls: { tool: string; args: Value }[] }
    | { kind: 'answer'; value: Value }
    | { kind: 'failed'; reason: Reason };
  calls?: RecordedCall[];
  feedback?: string;
}

export const maxRepairs = 2;
const nextTurn: TurnOutcome['next'] = { kind: 'calls', calls: [] };

export function decideNext(
  turn: TurnContext,
  parsed: ParsedReply,
  resultTokens: number,
): Promise<TurnOutcome> | TurnOutcome {
  if (parsed.kind === 'calls') return onCalls(turn, parsed.calls, resultTokens);
  if (parsed.kind === 'answer') return onAnswer(turn, parsed.text);
  return { next: afterMistake(turn, parsed.problem), feedback: unreadableNote(parsed.problem) };
}

async function onCalls(turn: TurnContext, calls: ParsedCall[], resultTokens: number): Promise<TurnOutcome> {
  const { recorded, pending } = await handleCalls(turn, calls, resultTokens);
  const valid = calls.filter((call) => 'args' in call);
  if (valid.length === 0) {
    const problems = calls.flatMap((call) => ('problem' in call ? [call.problem] : []));
    return { next: afterMistake(turn, [...new Set(problems)].join(' ')), calls: recorded };
  }
  turn.state.mistakes = 0;
  if (valid.every(({ tool }) => tool === turn.toolbox.nameOf('give_up'))) {
    const message = asText(valid[0]?.args.reason ?? '') || 'The model gave up, and gave no reason.';
    return { next: failed('gave_up', message), calls: recorded };
  }
  return { next: { kind: 'calls', calls: pending }, calls: recorded };
}

async function onAnswer({ task, state, answerSpec }: TurnContext, text: string): Promise<TurnOutcome> {
  state.mistakes = 0;
  const checked = await answerSpec.check(text, task.redactor);
  if (checked.ok) return { next: { kind: 'answer', value: await task.save(checked.value) } };
  const problems = clip(checked.problems.join(' '), 1_500);
  state.refusedAnswers += 1;
  const message = `The answer still failed its checks after ${maxRepairs} repairs: ${problems}`;
  return {
    next: state.refusedAnswers > maxRepairs ? failed('check_failed', message) : nextTurn,
    feedback: refusalNote(problems),
  };
}

function afterMistake({ state }: TurnContext, problem: string): TurnOutcome['next'] {
  state.mistakes += 1;
  if (state.mistakes <= maxRepairs) return nextTurn;
  return failed('unusable_reply', `The model's reply could not be used, even after ${maxRepairs} repairs. ${problem}`);
}

function failed(code: string, message: string): TurnOutcome['next'] {
  return { kind: 'failed', reason: { code, message: clip(message, 2_000) } };
}
