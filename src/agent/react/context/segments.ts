import { fence } from '../../../platform/model/messages.js';
import { headOf, shareOut, tokensOf } from '../../../platform/model/tokens.js';
import { cutNotice } from '../executor-prompt.js';

/** Text that is data rather than instruction. It is fenced and may be cut; the model can read the rest by handle. */
export interface DataBlock {
  handle: string;
  text: string;
}

/** One paragraph of a step's prompt. Only its data blocks are ever cut, and only preferences are ever left out. */
export interface Segment {
  type: 'goal' | 'plan' | 'result' | 'reflection' | 'preference';
  parts: (string | DataBlock)[];
}

/** The tokens that a data block may take. `reader` names the tool that reads the rest, if there is one. */
export interface Allowance {
  tokens: number;
  reader?: string;
}

const fenceTokens = 25;
const noticeTokens = 50;

export function dataBlocksOf(segments: Segment[]): DataBlock[] {
  return segments.flatMap(({ parts }) => parts.filter((part) => typeof part !== 'string'));
}

/** The most tokens that any one block may take, so that short ones stay whole and all fit into `budget`. */
export function fairShare(blocks: DataBlock[], budget: number): number {
  const sizes = blocks.map(({ text }) => tokensOf(text, budget));
  return Math.max(shareOut(sizes, budget - sizes.length * fenceTokens), noticeTokens);
}

export function isCut({ text }: DataBlock, { tokens }: Allowance): boolean {
  return tokensOf(text, tokens) > tokens;
}

export function showDataBlock(block: DataBlock, allowance: Allowance): string {
  const { handle, text } = block;
  if (!isCut(block, allowance)) return fence(handle, text);
  const head = headOf(text, allowance.tokens - noticeTokens);
  return `${fence(handle, head)}\n${cutNotice(handle, head.length, text.length, allowance.reader)}`;
}

export function showSegments(segments: Segment[], allowance: Allowance): string {
  const show = (part: string | DataBlock): string => (typeof part === 'string' ? part : showDataBlock(part, allowance));
  return segments.map(({ parts }) => parts.map(show).join('')).join('\n\n');
}

/** The tokens of the segments' own words, which cannot be cut. */
export function fixedTokens(segments: Segment[], limit: number): number {
  const words = segments.map(({ parts }) => parts.filter((part) => typeof part === 'string').join(''));
  return tokensOf(words.join('\n\n'), limit);
}
