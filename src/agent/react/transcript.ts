import { asText } from '../../core/json.js';
import type { TaskContext } from '../../runtime/task-context.js';
import type { Exchange, Fold, ObservedCall } from './context/exchange.js';
import type { Compression } from './context/fit-context.js';
import type { TurnInput, TurnRecord } from './turn-record.js';

/** A step's turns so far, read backwards from the latest and only as far as needed. */
export class Transcript {
  constructor(
    private readonly task: TaskContext,
    private readonly last: TurnRecord | undefined,
    private readonly input: TurnInput,
  ) {}

  /** The exchanges that are not folded, oldest first, with the state of their compression. */
  async recent(): Promise<{ exchanges: Exchange[]; compression: Compression }> {
    const { folded = 0, summarised = 0, fold } = this.last?.state ?? {};
    const exchanges: Exchange[] = [];
    for await (const [turn, input] of this.backwards(folded)) {
      const observations = await Promise.all(turn.calls.map((_, index) => this.observation(turn, input, index)));
      const feedback = [...(turn.feedback ? [turn.feedback] : []), ...input.deviations];
      exchanges.push({ reply: turn.reply, answered: turn.answered, observations, feedback });
    }
    return {
      exchanges: exchanges.reverse(),
      compression: { folded, summarised, fold: fold ? await this.task.store.artifacts.get<Fold>(fold) : undefined },
    };
  }

  async textOf(handle: string): Promise<string | undefined> {
    for await (const [turn, input] of this.backwards()) {
      const index = turn.calls.findIndex((call) => call.handle === handle);
      if (index >= 0) return (await this.observation(turn, input, index)).result?.text;
    }
    return undefined;
  }

  /** Every call, oldest first, with its summary in place of its result. */
  async calls(): Promise<ObservedCall[]> {
    const turns: ObservedCall[][] = [];
    for await (const [turn, input] of this.backwards()) {
      turns.push(turn.calls.map((_, index) => summarisedCall(turn, input, index)));
    }
    return turns.reverse().flat();
  }

  private async observation(turn: TurnRecord, input: TurnInput, index: number): Promise<ObservedCall> {
    const result = input.heard[index]?.result;
    return {
      ...summarisedCall(turn, input, index),
      result: result && { text: asText(await this.task.load(result.value)), summary: result.summary },
    };
  }

  private async *backwards(skipped: number = 0): AsyncGenerator<[TurnRecord, TurnInput]> {
    let [turn, input] = [this.last, this.input];
    while (turn && turn.state.turns > skipped) {
      yield [turn, input];
      input = turn;
      turn = turn.previous ? await this.task.store.artifacts.get<TurnRecord>(turn.previous) : undefined;
    }
  }
}

function summarisedCall(turn: TurnRecord, { heard }: TurnInput, index: number): ObservedCall {
  const { note, result, wrote = false } = heard[index] ?? {};
  const { name = '', arguments: args = '' } = turn.reply.toolCalls?.[index] ?? {};
  const short = result && { text: result.summary, summary: result.summary };
  return { handle: turn.calls[index]?.handle ?? '', tool: name, arguments: args, wrote, note, result: short };
}
