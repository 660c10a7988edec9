import { isObject, type Json } from '../../core/json.js';
import { parseExactJson } from '../../core/numerals.js';
import { digest } from '../../platform/digest.js';
import { readJson } from '../../platform/model/read-json.js';
import type { Redactor } from '../../platform/redaction/redactor.js';
import { findKeptValue, keepValue } from '../../platform/store/log/kept-values.js';
import type { ReplyStream } from '../../runtime/answer-text.js';
import type { ModelCaller } from '../../runtime/models/ask-model.js';
import { askUntilUsable, itemsFrom, textFrom } from '../../runtime/models/ask-structured.js';
import { maskWritten } from '../../runtime/models/prepare-messages.js';
import { type Prompt, withFittedPrompt } from '../../runtime/prompts/fit-prompt.js';
import { describeResultShapes } from '../../runtime/prompts/result-shapes.js';
import type { TaskContext } from '../../runtime/task-context.js';
import type { AnswerStream } from '../answer/answer-stream.js';
import { readMarks } from '../answer/unmet-mark.js';
import { maskCode } from './code/syntax.js';
import type { EarlyReads } from './early-reads.js';

export interface CodeReply {
  code: string[];
  /** Counts only where there is no code. */
  answer: string;
}

export const wireSchema = {
  type: 'object',
  properties: { code: { type: 'array', items: { type: 'string' }, maxItems: 100 }, answer: { type: 'string' } },
  required: ['code', 'answer'],
  additionalProperties: false,
};

const lineOfCode = /^\s*(?:(?:const|let|var|return|await)\s|(?:if|for)\s*\(|[\w$]+\s*=[^=]|[\w$.]+\(|[}\])]|\/\/)/;

interface PlannerRequest<T> {
  prompt: Prompt;
  listener: ReplyListener;
  /** The tools whose results are in the prompt. */
  called?: string[];
  /** What the reply comes to, or all its problems, which go back to the model at most twice. */
  interpret(written: CodeReply): Promise<T | string[]>;
}

export async function askPlanner<T extends object>(
  task: TaskContext,
  caller: ModelCaller,
  { prompt, listener, called, interpret }: PlannerRequest<T>,
): Promise<T> {
  const hint = await shapesFor(task, called);
  return withFittedPrompt(task, { role: caller.role, prompt, replyTokens: 3_000 }, (fitted) =>
    askUntilUsable<T>(task, caller, {
      ...fitted,
      schema: { name: 'plan', schema: wireSchema },
      options: {
        hint,
        stream: listener.isNeeded ? listener : undefined,
        mask: (text) => maskReply(task.redactor, text),
      },
      async read({ text, finishReason }) {
        const written = readWrittenPlan(text, finishReason === 'length');
        const outcome = 'problem' in written ? [written.problem] : await interpret(written);
        if (!Array.isArray(outcome)) return { value: outcome };
        await listener.restart();
        return { problems: outcome, fitsSchema: 'code' in written };
      },
    }),
  );
}

export function readWrittenPlan(text: string, cutOff: boolean): CodeReply | { problem: string } {
  const bare = cutOff ? undefined : bareCodeIn(text);
  if (bare) return { code: bare, answer: '' };
  const read = readJson(text, { cutOff });
  if (!read.ok) return read;
  const reply = isObject(read.value) ? read.value : {};
  if (!('code' in reply) && ('steps' in reply || !('answer' in reply)))
    return {
      problem: 'The reply has no "code". A plan is written as lines of JavaScript, and not as a list of steps.',
    };
  const lines = itemsFrom(reply.code as Json).flatMap((line) => textFrom(line).split('\n'));
  const code = lines.filter((line) => !/^\s*```\w*\s*$/.test(line));
  return { code: code.join('').trim() === '' ? [] : code, answer: textFrom(reply.answer as Json).trim() };
}

/** The code of a reply that ignored the schema: in a fence, or between lines of prose. */
function bareCodeIn(text: string): string[] | undefined {
  if (/"code"\s*:\s*["[]|^\s*\{/.test(text)) return undefined;
  const fenced = [...text.matchAll(/```\w*\n([\s\S]*?)```/g)].map(([, block = '']) => block);
  // Of several blocks, nothing says which is meant.
  const lines = fenced.length > 1 ? [] : (fenced[0] ?? text).split('\n');
  if (!lines.some((line) => lineOfCode.test(line) && /\w\(/.test(line))) return undefined;
  const isCode = (line: string): boolean => fenced.length > 0 || lineOfCode.test(line) || /\w\(/.test(line);
  return lines.slice(lines.findIndex(isCode), lines.findLastIndex(isCode) + 1);
}

async function maskReply(redactor: Redactor, text: string): Promise<string> {
  if (bareCodeIn(text)) return maskCode(redactor, text);
  const written = readWrittenPlan(text, false);
  if (!('code' in written)) return maskWritten(redactor, text);
  const code = (await maskCode(redactor, written.code.join('\n'))).split('\n');
  const masked = { code, answer: await redactor.mask(written.answer) };
  const isSame = masked.answer === written.answer && code.join('\n') === written.code.join('\n');
  return isSame ? text : JSON.stringify(masked);
}

/** Only the worker knows them, so they are kept for a replay. */
async function shapesFor(task: TaskContext, called: string[] | undefined): Promise<string | undefined> {
  const key = `shapes:${digest(called)}`;
  if (task.rehearsal?.playback) return (await findKeptValue(task.past.db, task.record, key)) as string | undefined;
  const shapes = describeResultShapes(task, called);
  if (shapes) await keepValue(task.store.db, task.record, key, shapes);
  return shapes;
}

const starts = {
  code: /^\s*(?:```\w*\s*)?\{\s*"code"\s*:\s*\[(?=\s*")/,
  answer: /^\s*(?:```\w*\s*)?\{\s*"code"\s*:\s*\[\s*\]\s*,\s*"answer"\s*:\s*"/,
};
const nextLine = /^\s*,?\s*("(?:[^"\\]|\\.)*")/;
/** Whole characters only: not half an escape, and not half a surrogate pair. */
const nextText = /^(?:[^"\\]|\\[^u]|\\u[dD][89abAB]\w{2}\\u\w{4}|\\u(?![dD][89abAB])\w{4})+/;

/** A reply that has neither start by then is not followed. */
const maxStartChars = 1_000;

/** Follows the planner's reply while it is written: its lines go to the early reads, and a plain answer to the user. */
export class ReplyListener implements ReplyStream {
  private unread = '';
  private part?: keyof typeof starts;
  private wasStored = false;

  constructor(
    private readonly reads: EarlyReads,
    private readonly answer?: AnswerStream,
  ) {}

  get isNeeded(): boolean {
    return this.answer !== undefined || this.reads.isPossible;
  }

  add(piece: string): void {
    if (!this.part && this.unread.length > maxStartChars) return;
    this.unread += piece;
    this.part ??= (['code', 'answer'] as const).find((part) => this.take(starts[part]));
    if (this.part === 'code')
      for (let line = this.take(nextLine); line; line = this.take(nextLine))
        this.reads.addLine(String(parseExactJson(line[1] ?? '')));
    const words = this.part === 'answer' && this.take(nextText);
    if (words) this.answer?.add(String(parseExactJson(`"${words[0]}"`) ?? ''));
  }

  async restart(): Promise<void> {
    await Promise.all([this.reads.restart(), this.answer?.restart()]);
    [this.unread, this.part] = ['', undefined];
  }

  end(_reply: string, wasStored: boolean): Promise<void> {
    this.wasStored = wasStored;
    return this.reads.stop();
  }

  /** Makes what the user has been sent equal to the answer, or takes it back where there is none. */
  async finish(answer: string | undefined): Promise<void> {
    if (answer === undefined) return this.answer?.restart();
    await this.answer?.end(answer, this.wasStored);
    this.answer?.finish(readMarks(answer).answer);
  }

  private take(start: RegExp): string[] | null {
    const found = start.exec(this.unread);
    if (found) this.unread = this.unread.slice(found[0].length);
    return found;
  }
}
