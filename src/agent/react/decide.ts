import type { Value } from '../../core/contracts/values.js';
import type { Reason } from '../../core/errors.js';
import { asText, clip } from '../../core/json.js';
import { refusalNote, unreadableNote } from './prompts/executor.js';
import type { ReadCall, Reading } from './read-reply.js';
import { serveCalls } from './serve-calls.js';
import type { Desk } from './turn-context.js';
import type { RecordedCall } from './turns.js';

/** What follows from a reply: the workflow's next move, and what the model will be told. */
export interface Verdict {
  next:
    | { kind: 'calls'; calls: { tool: string; args: Value }[] }
    | { kind: 'answer'; value: Value }
    | { kind: 'failed'; reason: Reason };
  calls?: RecordedCall[];
  feedback?: string;
}

export const mostRepairs = 2;
const goOn: Verdict['next'] = { kind: 'calls', calls: [] };

export function decide(desk: Desk, reading: Reading, resultTokens: number): Promise<Verdict> | Verdict {
  if (reading.kind === 'calls') return onCalls(desk, reading.calls, resultTokens);
  if (reading.kind === 'answer') return onAnswer(desk, reading.text);
  return { next: afterMistake(desk, reading.problem), feedback: unreadableNote(reading.problem) };
}

async function onCalls(desk: Desk, calls: ReadCall[], resultTokens: number): Promise<Verdict> {
  const { recorded, pending } = await serveCalls(desk, calls, resultTokens);
  const sound = calls.filter((call) => 'args' in call);
  if (sound.length === 0) {
    const problems = calls.flatMap((call) => ('problem' in call ? [call.problem] : []));
    return { next: afterMistake(desk, [...new Set(problems)].join(' ')), calls: recorded };
  }
  desk.state.mistakes = 0;
  if (sound.every(({ tool }) => tool === desk.toolbox.nameOf('give_up'))) {
    const message = asText(sound[0]?.args.reason ?? '') || 'The model gave up, and gave no reason.';
    return { next: failed('gave_up', message), calls: recorded };
  }
  return { next: { kind: 'calls', calls: pending }, calls: recorded };
}

async function onAnswer({ task, state, form }: Desk, text: string): Promise<Verdict> {
  state.mistakes = 0;
  const checked = await form.check(text, task.redactor);
  if (checked.ok) return { next: { kind: 'answer', value: await task.save(checked.value) } };
  const problems = clip(checked.problems.join(' '), 1_500);
  state.refusedAnswers += 1;
  const message = `The answer still failed its checks after ${mostRepairs} repairs: ${problems}`;
  return {
    next: state.refusedAnswers > mostRepairs ? failed('check_failed', message) : goOn,
    feedback: refusalNote(problems),
  };
}

function afterMistake({ state }: Desk, problem: string): Verdict['next'] {
  state.mistakes += 1;
  if (state.mistakes <= mostRepairs) return goOn;
  return failed('unusable_reply', `The model's reply could not be used, even after ${mostRepairs} repairs. ${problem}`);
}

function failed(code: string, message: string): Verdict['next'] {
  return { kind: 'failed', reason: { code, message: clip(message, 2_000) } };
}
