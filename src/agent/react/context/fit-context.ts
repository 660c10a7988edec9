import { filesIn, type Message, type ShownFile, tokensOfFiles } from '../../../platform/model/messages.js';
import { tokensOf } from '../../../platform/model/tokens.js';
import { imagesIn } from '../../../runtime/models/prepare-messages.js';
import {
  type CallFormat,
  type Exchange,
  type Fold,
  foldIn,
  resultsOf,
  showFold,
  showSummarised,
  showWhole,
} from './exchange.js';
import { type DataBlock, dataBlocksOf, fairShare, fixedTokens, isCut, type Segment, showSegments } from './segments.js';

/** How far a step's exchanges have been compressed. Both counts only grow. */
export interface Compression {
  /** How many of the oldest exchanges are merged into `fold`. */
  folded: number;
  /** How many of the oldest exchanges no longer show whole results. */
  summarised: number;
  fold?: Fold;
}

export interface Conversation {
  segments: Segment[];
  /** The images and PDFs of the first message. */
  files?: ShownFile[];
  /** Those that are not folded, oldest first. */
  exchanges: Exchange[];
  compression: Compression;
  format: CallFormat;
  /** The tool that reads what was cut. Absent for a step without tools. */
  reader?: string;
}

export interface FittedContext {
  messages: Message[];
  compression: Compression;
  /** The first message's data blocks that are cut, and the room that all of its blocks share. */
  cut: DataBlock[];
  blockTokens: number;
  tokens: number;
  /** The part of `tokens` that a smaller `room` could shrink. */
  flexibleTokens: number;
  /** The largest result that would be shown whole. */
  resultTokens: number;
}

// However large the window, a request stops growing here. Otherwise a step's cost is the square of its rounds.
const caps = { result: 8_000, oneTurn: 24_000, oldWholeTurns: 24_000, summarisedTurns: 8_000, fold: 2_000 };
// Shares of the room that is left after the first message.
const shares = { oneTurn: 0.4, summarisedTurns: 0.2, fold: 0.1, all: 0.95 };
/** What is left of a budget's worth of turns after a compression. */
const keptShare = 0.25;

/**
 * Fits a step's context into `budget` tokens, of which results and turns get at most `maxRoom`.
 * The goal and the instruction are never cut, so the outcome is over the budget where they alone are.
 */
export function fitContext(conversation: Conversation, budget: number, maxRoom: number = budget): FittedContext {
  const { exchanges, reader } = conversation;
  const segments = withoutCrowdingPreferences(conversation.segments, budget);
  const required = dataBlocksOf(segments.filter(({ type }) => type === 'result' || type === 'plan')).map(
    ({ text }) => text,
  );
  const files = [...(conversation.files ?? []), ...imagesIn(required, maxRoom / 4)];
  const fileTokens = tokensOfFiles(files, budget);
  const words = fixedTokens(segments, budget);
  const fixed = words + fileTokens;
  const room = Math.max(0, Math.min(budget - fixed, maxRoom));

  // With no tool to read the rest, and no turns to leave room for, the required results may take nearly all.
  const blocks = dataBlocksOf(segments);
  const blockTokens = room * (reader || exchanges.length > 0 ? 0.5 : 0.95);
  const allowance = { tokens: fairShare(blocks, blockTokens), reader };
  const firstMessage = showSegments(segments, allowance);

  const turns = fitTurns(conversation, Math.max(0, room - (tokensOf(firstMessage, budget) - words)));
  const content = [firstMessage, turns.foldText].filter(Boolean).join('\n\n');
  const messages: Message[] = [{ role: 'user', content }, ...turns.messages];
  const tokens = tokensOfMessages(messages) + fileTokens;
  if (files.length > 0) messages[0] = { role: 'user', content, files };
  return {
    messages,
    compression: turns.compression,
    cut: blocks.filter((block) => isCut(block, allowance)),
    blockTokens,
    tokens,
    flexibleTokens: tokens - fixed,
    resultTokens: turns.resultTokens,
  };
}

function withoutCrowdingPreferences(segments: Segment[], budget: number): Segment[] {
  const needed = segments.filter(({ type }) => type !== 'preference');
  return fixedTokens(needed, budget) > budget * 0.75 ? needed : segments;
}

type FittedTurns = Omit<FittedContext, 'tokens' | 'flexibleTokens' | 'cut' | 'blockTokens'> & { foldText?: string };

function fitTurns({ exchanges, compression, format, reader }: Conversation, room: number): FittedTurns {
  const turnTokens = Math.floor(Math.min(caps.oneTurn, room * shares.oneTurn));
  const foldTokens = Math.min(caps.fold, room * shares.fold);

  const whole = exchanges.slice(compression.summarised - compression.folded).map((exchange) => {
    const results = resultsOf(exchange);
    const allowance = { tokens: Math.min(caps.result, fairShare(results, turnTokens)), reader };
    const messages = showWhole(exchange, format, allowance, turnTokens);
    return { messages, tokens: tokensOfMessages(messages) };
  });
  const summarise = (): Message[][] =>
    exchanges.slice(0, exchanges.length - whole.length).map((exchange) => showSummarised(exchange, format, reader));
  const sizesOfWhole = (): number[] => whole.map(({ tokens }) => tokens);
  const latest = sizesOfWhole().at(-1) ?? 0;
  const old = sizesOfWhole().slice(0, -1);
  let summaries = summarise();
  let folding = 0;

  // Compression changes the start of the request, which voids a provider's prompt cache. So it waits until it must
  // happen, and then frees most of the room at once.
  const taken = sum(summaries.map(tokensOfMessages)) + (compression.fold ? foldTokens : 0);
  if (sum(old) > caps.oldWholeTurns || taken + sum(old) + latest > room * shares.all) {
    const oldBudget = Math.min(caps.oldWholeTurns * keptShare, room * keptShare - latest);
    whole.splice(0, latest > room - foldTokens ? whole.length : excess(old, oldBudget));
    summaries = summarise();
    const sizes = summaries.map(tokensOfMessages);
    const budget = Math.min(
      caps.summarisedTurns,
      room * shares.summarisedTurns,
      room - foldTokens - sum(sizesOfWhole()),
    );
    folding = sum(sizes) > budget ? excess(sizes, budget / 2) : 0;
  }
  const older = exchanges.slice(0, summaries.length);
  const fold = folding > 0 ? foldIn(compression.fold, older.slice(0, folding)) : compression.fold;

  return {
    messages: [...summaries.slice(folding).flat(), ...whole.flatMap(({ messages }) => messages)],
    foldText: fold && showFold(fold, foldTokens, reader),
    compression: { folded: compression.folded + folding, summarised: compression.folded + older.length, fold },
    resultTokens: Math.min(caps.result, turnTokens),
  };
}

/** How many of the first sizes must go for the rest to fit. */
function excess(sizes: number[], budget: number): number {
  let left = sum(sizes);
  let count = 0;
  while (count < sizes.length && left > budget) left -= sizes[count++] ?? 0;
  return count;
}

/** A message's role and delimiters, and the ID or wrapping of a call. */
const framingTokens = 16;

export function tokensOfMessages(messages: Message[]): number {
  return sum(
    messages.map((message) => {
      const beside = message.role === 'assistant' ? JSON.stringify([message.toolCalls, message.provider]) : '';
      return framingTokens + tokensOf(message.content) + tokensOf(beside) + tokensOfFiles(filesIn([message]));
    }),
  );
}

export function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
