import type { Turn, TurnRequest } from '../../core/contracts/model-activities.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { askExecutor } from './ask-executor.js';
import type { Compression } from './context/fit-context.js';
import { decideNext, type TurnOutcome } from './decide-next.js';
import { logTurn } from './log-turn.js';
import type { ParsedReply } from './read-reply.js';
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
    else turn.stream?.retract();
    return { turn: ref, ...outcome.next };
  } catch (error) {
    turn.stream?.retract();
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
