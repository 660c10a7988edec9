import type { Slot, SlotShape, TemplateDraft } from '../../platform/store/learned-templates.js';
import { shapeOf, wordsOf } from './goal-words.js';

/** Longer goals are neither learned nor matched. */
export const maxGoalChars = 1_000;
export const maxValueWords = 12;
const maxTries = 5_000;

export type SlotValues = Map<string, string | number>;

function valueFor({ shape, numeric }: Slot, text: string, found: SlotShape | undefined): string | number | undefined {
  if (!numeric) return found === shape ? text : undefined;
  // A leading zero or a twentieth digit would not survive as a number.
  const isNumber = found === 'digits' || found === 'decimal';
  return isNumber && !/^0\d/.test(text) && text.length <= 15 ? Number(text) : undefined;
}

/** The slots' values, if the goal has exactly the pattern's words in order and matches in only one way. */
export function matchGoal(pattern: TemplateDraft['pattern'], goal: string): SlotValues | undefined {
  const words = wordsOf(goal);
  const matches = new Map<string, SlotValues>();
  const tried = new Set<string>();

  const read = (part: number, at: number, filled: SlotValues): void => {
    const place = JSON.stringify([part, at, ...filled]);
    if (matches.size > 1 || tried.size > maxTries || tried.has(place)) return;
    tried.add(place);
    const [expected, word] = [pattern[part], words[at]];
    if (word?.filler) read(part, at + 1, filled);
    else if (!word || expected === undefined) {
      if (!word && expected === undefined) matches.set(JSON.stringify([...filled]), filled);
    } else if (typeof expected === 'string') {
      if (word.text.toLowerCase() === expected) read(part + 1, at + 1, filled);
    } else {
      for (let end = at + 1; end <= Math.min(words.length, at + maxValueWords); end += 1) {
        const taken = words.slice(at, end);
        if (taken.at(-1)?.filler) continue;
        const text = goal.slice(word.start, taken.at(-1)?.end);
        const value = valueFor(expected, text, shapeOf(text, taken));
        const agrees = value !== undefined && (filled.get(expected.name) ?? value) === value;
        if (agrees) read(part + 1, end, new Map(filled).set(expected.name, value));
      }
    }
  };
  read(0, 0, new Map());
  return matches.size === 1 && tried.size <= maxTries ? [...matches.values()][0] : undefined;
}

export function describePattern(pattern: TemplateDraft['pattern']): string {
  const parts = pattern.map((part) => (typeof part === 'string' ? part : `<${part.name}>`));
  return parts.join(' ').replace(/(?<=\p{sc=Han}) (?=\p{sc=Han})/gu, '');
}
