import { createRequire } from 'node:module';

type Encoding = typeof import('gpt-tokenizer/encoding/cl100k_base');

let encoding: Encoding | undefined;
const specialTokensAsText = { disallowedSpecial: new Set<string>() };

/** An estimate that errs a little high: every model has a tokenizer of its own. */
export function countTokens(text: string): number {
  // The tables are slow to load, and a plan of tool steps never needs them.
  encoding ??= createRequire(import.meta.url)('gpt-tokenizer/encoding/cl100k_base') as Encoding;
  let count = 0;
  // In slices, because the merging of an unbroken run takes quadratic time.
  for (const [slice] of text.matchAll(/.{1,400}/gsu)) count += encoding.countTokens(slice, specialTokensAsText);
  return count;
}
