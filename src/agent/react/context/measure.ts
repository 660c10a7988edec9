import { filesIn, tokensOfFiles } from '../../../platform/model/files.js';
import type { Message } from '../../../platform/model/messages.js';
import { tokensOf } from '../../../platform/model/tokens.js';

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
