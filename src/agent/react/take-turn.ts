import type { Turn, TurnRequest } from '../../core/contracts/judgement.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { askExecutor } from './ask-executor.js';
import type { Compression } from './context/fit-context.js';
import { decide, type Verdict } from './decide.js';
import { logTurn } from './log-turn.js';
import type { Reading } from './read-reply.js';
import { type Desk, openDesk } from './turn-context.js';
import type { TurnRecord } from './turns.js';

/** One round of an instruction step: the model sees what came of its last calls, and calls again or answers. */
export async function takeTurn(task: TaskContext, request: TurnRequest): Promise<Turn> {
  const desk = await openDesk(task, request);
  try {
    const { reading, fitted } = await askExecutor(desk);
    const verdict = await decide(desk, reading, fitted.resultTokens);
    const turn = await keepTurn(desk, reading, verdict, fitted.compression);
    await logTurn(desk, reading, verdict);
    if (reading.kind === 'answer' && verdict.next.kind === 'answer') desk.stream?.finish(reading.text);
    else desk.stream?.retract();
    return { turn, ...verdict.next };
  } catch (error) {
    desk.stream?.retract();
    throw error;
  }
}

async function keepTurn(desk: Desk, reading: Reading, verdict: Verdict, compression: Compression): Promise<string> {
  const { task, request, state, answering } = desk;
  const put = (value: unknown): Promise<string> => task.store.artifacts.put(task.record.root, value);
  const { folded, summarised } = compression;
  const fold = folded > state.folded ? await put(compression.fold) : state.fold;
  return put({
    previous: request.previous,
    ...answering,
    reply: reading.message,
    answered: reading.kind === 'answer',
    calls: verdict.calls ?? [],
    feedback: verdict.feedback,
    state: { ...state, turns: state.turns + 1, folded, summarised, fold },
  } satisfies TurnRecord);
}
