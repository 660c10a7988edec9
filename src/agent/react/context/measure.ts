import { LRUCache } from 'lru-cache';
import { digestText } from '../../../platform/digest.js';
import { filesIn, tokensOfFiles } from '../../../platform/model/files.js';
import type { Message } from '../../../platform/model/messages.js';
import { countTokens } from '../../../platform/model/tokens.js';

// Text is counted in pieces, so that counting can stop early and a turn pays only for text that is new.
const pieceChars = 1_000;
const counted = new LRUCache<string, number>({ max: 50_000 });
/** A message's role and delimiters, and the ID or wrapping of a call. */
const framingTokens = 16;

function pieceTokens(piece: string): number {
  const key = digestText(piece);
  const tokens = counted.get(key) ?? countTokens(piece);
  counted.set(key, tokens);
  return tokens;
}

/** Stops counting once it is past `limit`. */
export function tokensOf(text: string, limit: number = Number.POSITIVE_INFINITY): number {
  let tokens = 0;
  for (let at = 0; at < text.length && tokens <= limit; at += pieceChars) {
    tokens += pieceTokens(text.slice(at, at + pieceChars));
  }
  return tokens;
}

/** The start of the text that fits into `limit` tokens. */
export function headOf(text: string, limit: number): string {
  let left = limit;
  for (let at = 0; at < text.length; at += pieceChars) {
    let piece = text.slice(at, at + pieceChars);
    const tokens = pieceTokens(piece);
    if (tokens > left) {
      while (piece && countTokens(piece) > left) piece = piece.slice(0, Math.floor(piece.length * 0.8));
      return text.slice(0, at + piece.length).replace(/[\uD800-\uDBFF]$/, '');
    }
    left -= tokens;
  }
  return text;
}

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
