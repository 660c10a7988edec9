import { clip } from '../../../core/json.js';
import { parseExactJson } from '../../../core/numerals.js';
import { type AssistantMessage, fence, type Message } from '../../../platform/model/messages.js';
import { tokensOf } from '../../../platform/model/tokens.js';
import { imagesIn } from '../../../runtime/models/prepare-messages.js';
import { asAction, asObservation, foldNotice, summaryNotice } from '../executor-prompt.js';
import { type Allowance, type DataBlock, showDataBlock } from './segments.js';

/** What came of one call. */
export interface ObservedCall {
  handle: string;
  tool: string;
  arguments: string;
  /** The call was a write, and it happened. */
  wrote: boolean;
  /** A note from Ynuo, such as why the call failed. */
  note?: string;
  /** Absent if the note is all there is to tell. */
  result?: { text: string; summary: string };
}

/** One reply of the model with the responses to it. It is kept, summarised or folded as a whole. */
export interface Exchange {
  reply: AssistantMessage;
  /** The reply was meant as the step's answer. */
  answered: boolean;
  /** One for each of the reply's calls, in their order. */
  observations: ObservedCall[];
  /** Why the reply was refused, and what reflection found. */
  feedback: string[];
}

/** Whether tools are called natively or in JSON text, where `answer` is the action that ends the step. */
export type CallFormat = { kind: 'native' } | { kind: 'json'; answer: string };

export function resultsOf({ observations }: Exchange): DataBlock[] {
  return observations.flatMap(({ handle, result }) => (result ? [{ handle, text: result.text }] : []));
}

export function showWhole(exchange: Exchange, format: CallFormat, allowance: Allowance, imageTokens = 0): Message[] {
  const messages = show(exchange, format, (handle, { text }) => showDataBlock({ handle, text }, allowance));
  const texts = resultsOf(exchange).map(({ text }) => text);
  const files = imagesIn(texts, imageTokens);
  if (files.length === 0) return messages;
  // Only a user's message can carry an image, and some servers refuse two of those in a row.
  const last = messages.at(-1);
  return last?.role === 'user'
    ? messages.with(-1, { ...last, files })
    : [...messages, { role: 'user', content: '', files }];
}

export function showSummarised(exchange: Exchange, format: CallFormat, reader?: string): Message[] {
  return show(exchange, format, (handle, { text, summary }) =>
    summary === text ? fence(handle, text) : `${fence(handle, summary)}\n${summaryNotice(handle, reader)}`,
  );
}

function show(
  { reply, answered, observations, feedback }: Exchange,
  format: CallFormat,
  showResult: (handle: string, result: { text: string; summary: string }) => string,
): Message[] {
  const calls = reply.toolCalls ?? [];
  const seen = observations.map(({ handle, note, result }) =>
    [note, result && showResult(handle, result)].filter(Boolean).join('\n'),
  );
  if (format.kind === 'native') {
    const results = calls.map(({ id }, index): Message => ({ role: 'tool', callId: id, content: seen[index] ?? '' }));
    return [reply, ...results, ...fromUser(feedback)];
  }
  const actions = calls.map((call) => asAction(reply.content, call.name, parseExactJson(call.arguments) ?? {}));
  const content = answered ? asAction('', format.answer, reply.content) : actions.join('\n') || reply.content;
  return [
    { role: 'assistant', content, provider: reply.provider, model: reply.model },
    ...fromUser([...seen.map(asObservation), ...feedback]),
  ];
}

function fromUser(paragraphs: string[]): Message[] {
  return paragraphs.length > 0 ? [{ role: 'user', content: paragraphs.join('\n\n') }] : [];
}

/** The oldest turns of a step, as one summary whose size does not grow with their number. */
export interface Fold {
  /** How often each tool's write happened. Never shortened. */
  writeCounts: [tool: string, count: number][];
  /** The latest writes and the latest other calls, a line each. */
  writes: string[];
  others: string[];
  /** The latest feedback. */
  feedback?: string;
}

/** The handle of the list of all of a step's calls. */
export const callListHandle = 'calls';

const keptWrites = 40;
const keptOthers = 15;

export function callLine({ handle, tool, arguments: args, wrote, note, result }: ObservedCall): string {
  const outcome = [note && clip(note, 60), result && clip(result.summary, 100)].filter(Boolean).join(' ');
  return `${handle}${wrote ? ' (write made)' : ''} ${tool} ${clip(args, 200)} -> ${outcome}`.replace(/\s+/g, ' ');
}

export function foldIn(fold: Fold | undefined, exchanges: Exchange[]): Fold {
  const calls = exchanges.flatMap(({ observations }) => observations);
  const writes = calls.filter(({ wrote }) => wrote);
  const writeCounts = new Map(fold?.writeCounts);
  for (const { tool } of writes) writeCounts.set(tool, (writeCounts.get(tool) ?? 0) + 1);
  return {
    writeCounts: [...writeCounts],
    writes: [...(fold?.writes ?? []), ...writes.map(callLine)].slice(-keptWrites),
    others: [...(fold?.others ?? []), ...calls.filter(({ wrote }) => !wrote).map(callLine)].slice(-keptOthers),
    feedback: exchanges.flatMap(({ feedback }) => feedback).at(-1) ?? fold?.feedback,
  };
}

/** Where `budget` is short, writes come before feedback and other calls, and later calls before earlier ones. */
export function showFold(fold: Fold, budget: number, reader?: string): string {
  const notice = foldNotice(fold.writeCounts, callListHandle, reader);
  let left = budget - tokensOf(notice + fence(callListHandle, ''));
  const latestThatFit = (lines: string[]): string[] => {
    const kept: string[] = [];
    for (const line of lines.toReversed()) {
      const tokens = tokensOf(line) + 1;
      if (tokens > left) break;
      left -= tokens;
      kept.unshift(line);
    }
    return kept;
  };
  const writes = latestThatFit(fold.writes);
  const feedback = latestThatFit(fold.feedback ? [fold.feedback] : []);
  const lines = [...writes, ...latestThatFit(fold.others)];
  return [notice, ...(lines.length > 0 ? [fence(callListHandle, lines.join('\n'))] : []), ...feedback].join('\n');
}
