import type { Turn, TurnRequest } from '../../core/contracts/model-activities.js';
import type { JsonObject } from '../../core/json.js';
import { type DecisionInput, logDecision } from '../../runtime/log-decision.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { askExecutor } from './ask-executor.js';
import type { Compression } from './context/fit-context.js';
import { decideNext, type TurnOutcome } from './decide-next.js';
import type { ParsedReply } from './read-reply.js';
import { shortfallsOf } from './shortfalls.js';
import { loadTurnContext, type TurnContext } from './turn-context.js';
import type { TurnRecord } from './turn-record.js';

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
