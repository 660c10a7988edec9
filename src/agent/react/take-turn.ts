import type { Value } from '../../core/contracts/common.js';
import type { Turn, TurnRequest } from '../../core/contracts/model-activities.js';
import type { Reason } from '../../core/errors.js';
import { asText, clip, type JsonObject } from '../../core/json.js';
import { type DecisionInput, logDecision } from '../../runtime/log-decision.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { askExecutor } from './ask-executor.js';
import type { Compression } from './context/fit-context.js';
import { refusalNote, unreadableNote } from './executor-prompt.js';
import { handleCalls } from './handle-calls.js';
import { maxRepairs, type ParsedCall, type ParsedReply } from './read-reply.js';
import { loadTurnContext, type TurnContext } from './turn-context.js';
import { type RecordedCall, shortfallsOf, type TurnRecord } from './turn-record.js';

/** One round of an instruction step: the model sees what came of its last calls, and calls again or answers. */
export async function takeTurn(task: TaskContext, request: TurnRequest): Promise<Turn> {
  const turn = await loadTurnContext(task, request);
  try {
    const { parsed, fitted, gaps } = await askExecutor(turn);
    const outcome = await decideNext(turn, parsed, fitted.resultTokens);
    const ref = await saveTurn(turn, parsed, outcome, fitted.compression);
    await logTurn(turn, parsed, outcome, gaps);
    if (parsed.kind === 'answer' && outcome.next.kind === 'answer') turn.stream?.finish(parsed.text);
    else await turn.stream?.restart();
    return { turn: ref, ...outcome.next };
  } catch (error) {
    await turn.stream?.restart();
    throw error;
  }
}

async function saveTurn(
  turn: TurnContext,
  parsed: ParsedReply,
  outcome: TurnOutcome,
  compression: Compression,
): Promise<string> {
  const { task, request, state, input } = turn;
  const put = (value: unknown): Promise<string> => task.store.artifacts.put(task.record.root, value);
  const { folded, summarised } = compression;
  const fold = folded > state.folded ? await put(compression.fold) : state.fold;
  return put({
    previous: request.previous,
    ...input,
    reply: parsed.message,
    answered: parsed.kind === 'answer',
    calls: outcome.calls ?? [],
    feedback: outcome.feedback,
    state: { ...state, turns: state.turns + 1, folded, summarised, fold },
  } satisfies TurnRecord);
}

/** Logs the turn as a decision. Its observation is what the model had just seen. */
function logTurn(
  turn: TurnContext,
  parsed: ParsedReply,
  { next, feedback }: TurnOutcome,
  gaps: string[],
): Promise<void> {
  const { task, request, input } = turn;
  const { position, step, item, round } = request;
  const seen = input.heard.map(({ note, result }) => [note, result?.summary].filter(Boolean).join(' '));
  const place = { position, stepId: step.id, item };
  return logDecision(task, place, {
    role: 'executor',
    by: 'model',
    round,
    thought: parsed.thought ?? '',
    ...actionOf(parsed),
    unmet: parsed.kind === 'answer' ? shortfallsOf(turn.state, gaps, parsed.unmet) : undefined,
    observation: [...seen, ...input.deviations].join('\n'),
    reason: next.kind === 'failed' ? next.reason.message : feedback,
  });
}

function actionOf(parsed: ParsedReply): Pick<DecisionInput, 'action' | 'input' | 'headline'> {
  if (parsed.kind === 'answer') return { action: 'answer', input: { answer: parsed.text } };
  if (parsed.kind === 'unreadable') return { action: 'unusable_reply', input: { reply: parsed.message.content } };
  const calls = parsed.calls.map((call): JsonObject => ({ tool: call.tool, args: 'args' in call ? call.args : null }));
  return { action: 'call', input: { calls }, headline: `call ${calls.map(({ tool }) => tool).join(', ')}` };
}

/** What the workflow does next after a reply, and what the model will be told. */
interface TurnOutcome {
  next:
    | { kind: 'calls'; calls: { tool: string; args: Value }[] }
    | { kind: 'answer'; value: Value }
    | { kind: 'failed'; reason: Reason };
  calls?: RecordedCall[];
  feedback?: string;
}

const nextTurn: TurnOutcome['next'] = { kind: 'calls', calls: [] };

function decideNext(turn: TurnContext, parsed: ParsedReply, resultTokens: number): Promise<TurnOutcome> | TurnOutcome {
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
