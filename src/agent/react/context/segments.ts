import { fence } from '../../../platform/model/fence.js';
import { cutNotice } from '../prompts/executor.js';
import { headOf, tokensOf } from './measure.js';

/** Text that is data rather than instruction. It is fenced, and may be cut: its handle then names the whole. */
export interface Material {
  handle: string;
  text: string;
}

/** One paragraph of what a step is told. Only its materials are ever cut, and only preferences are ever left out. */
export interface Segment {
  type: 'goal' | 'plan' | 'result' | 'reflection' | 'preference';
  parts: (string | Material)[];
}

/** How materials are shown. `reader` is the name of the tool that reads the rest, where there is one. */
export interface Allowance {
  tokens: number;
  reader?: string;
}

const fenceTokens = 25;
const noticeTokens = 50;

export function materialsOf(segments: Segment[]): Material[] {
  return segments.flatMap(({ parts }) => parts.filter((part) => typeof part !== 'string'));
}

/** The most that any one of the materials may take, so that short ones stay whole and all fit into `budget`. */
export function fairShare(materials: Material[], budget: number): number {
  const sizes = materials.map(({ text }) => tokensOf(text, budget)).sort((a, b) => a - b);
  let left = budget - sizes.length * fenceTokens;
  for (const [index, size] of sizes.entries()) {
    const share = Math.floor(left / (sizes.length - index));
    if (size > share) return Math.max(share, noticeTokens);
    left -= size;
  }
  return Math.max(budget, noticeTokens);
}

export function isCut({ text }: Material, { tokens }: Allowance): boolean {
  return tokensOf(text, tokens) > tokens;
}

export function showMaterial(material: Material, allowance: Allowance): string {
  const { handle, text } = material;
  if (!isCut(material, allowance)) return fence(handle, text);
  const head = headOf(text, allowance.tokens - noticeTokens);
  return `${fence(handle, head)}\n${cutNotice(handle, head.length, text.length, allowance.reader)}`;
}

export function showSegments(segments: Segment[], allowance: Allowance): string {
  const show = (part: string | Material): string => (typeof part === 'string' ? part : showMaterial(part, allowance));
  return segments.map(({ parts }) => parts.map(show).join('')).join('\n\n');
}

/** The tokens of the segments' own words, which cannot be cut. */
export function fixedTokens(segments: Segment[], limit: number): number {
  const words = segments.map(({ parts }) => parts.filter((part) => typeof part === 'string').join(''));
  return tokensOf(words.join('\n\n'), limit);
}
