import { type Json, leavesOf, textsIn } from '../../core/json.js';
import type { Plan } from '../../core/plans/plan.js';
import type { Slot, SlotShape, TemplateDraft } from '../../platform/store/memory/learned-templates.js';
import { occurrences, shapeOf, type Vocabulary, type Word, wordsOf } from './goal-words.js';
import { fieldAt, type SlotValues } from './templates.js';

/** A value of the goal that the plan uses. */
export interface GoalValue {
  slot: Slot;
  text: string;
  /** The word before it in the goal. */
  after: string;
}

/** The parts of a step that hold values, as opposed to sentences. */
export const valueKeys = ['args', 'forEach', 'inputs'];

const maxCount = 20;
const notCounted = /^(?:and|or|then|to|for|from|of|in|on|at|by|with|is|as|please|[的并和])$/i;
const statementAboutPerson =
  /^(?!(?:I|We|It|This|That|There|What|Who|Which|Where|When|How|Why)\b)\p{Lu}\S* (?:is|has|was|wants|needs|asks|asked|says|said|would)$/u;

/** "3 items" and "the top 3" may have shaped the plan itself, so another number is another goal. */
function isCount(words: Word[], at: number): boolean {
  const [before, word, next] = [words[at - 1], words[at], words[at + 1]];
  if (!word || !/^\d+$/.test(word.text) || Number(word.text) > maxCount) return false;
  const countsNext = next !== undefined && !next.opens && /^\p{L}/u.test(next.text) && !notCounted.test(next.text);
  return countsNext || /^(?:top|first|last|latest|next|best|前)$/i.test(before?.text ?? '');
}

/** The values that the plan passes on, by their text. */
function literalsOf(plan: Plan): Map<string, { field: string; numeric: boolean }> {
  const parts = plan.steps.flatMap((step) => Object.entries(step).filter(([key]) => valueKeys.includes(key)));
  const leaves = parts.flatMap(([, value]) => leavesOf(value as Json)).reverse();
  return new Map(
    leaves
      .filter(({ leaf }) => typeof leaf === 'string' || typeof leaf === 'number')
      .map(({ leaf, path }) => [String(leaf), { field: fieldAt(path), numeric: typeof leaf === 'number' }]),
  );
}

/** Splits a goal into fixed words and the values that the plan uses. Undefined if the plan ignores a value. */
export function patternOf(
  goal: string,
  plan: Plan,
  { vocabulary, inputNames }: { vocabulary: Vocabulary; inputNames: string[] },
): { pattern: TemplateDraft['pattern']; taken: GoalValue[] } | undefined {
  const words = wordsOf(goal);
  const literals = literalsOf(plan);
  const planText = textsIn(plan).join('\n');
  const pattern: TemplateDraft['pattern'] = [];
  const taken = new Map<string, GoalValue>();
  const names = new Set(inputNames);

  const nameFor = (wanted: string): string => {
    let name = wanted;
    for (let number = 2; names.has(name); number += 1) name = `${wanted}${number}`;
    names.add(name);
    return name;
  };

  const valueAt = (at: number, end: number): GoalValue | undefined => {
    const span = words.slice(at, end);
    const text = goal.slice(span[0]?.start, span.at(-1)?.end);
    const shape = shapeOf(text, span);
    if (!shape || isCount(words, at)) return undefined;
    const literal = literals.get(text);
    // The word for what to do must stay fixed, or "cancel" could take the place of "refund".
    const isAction = shape === 'text' ? vocabulary.has(text) : shape === 'name' && vocabulary.offers(text);
    if (isAction || (pattern.length === 0 && (shape === 'text' || shape === 'name'))) return undefined;
    const looksLikeData =
      shape === 'quoted' ||
      shape === 'digits' ||
      (shape !== 'text' && span.every((word) => vocabulary.mayBeData(word)));
    if (!literal && !(looksLikeData && occurrences([text]).test(planText))) return undefined;
    const wanted = literal && /^[A-Za-z]\w*$/.test(literal.field) ? literal.field : shape;
    const slot = taken.get(text)?.slot ?? { name: nameFor(wanted), shape, ...(literal?.numeric && { numeric: true }) };
    return { slot, text, after: words[at - 1]?.text ?? '' };
  };

  for (let at = 0; at < words.length; at += 1) {
    const word = words[at] as Word;
    if (word.filler) continue;
    let end = Math.min(words.length, at + maxValueWords) + 1;
    let value: GoalValue | undefined;
    while (!value && --end > at) value = valueAt(at, end);
    if (value) {
      taken.set(value.text, value);
      pattern.push(value.slot);
      at = end - 1;
      continue;
    }
    const isUnusedValue = word.quoted || (/^\d+$/.test(word.text) && !isCount(words, at));
    if (isUnusedValue || vocabulary.mayBeData(word) || statementAboutPerson.test(`${word.text} ${words[at + 1]?.text}`))
      return undefined;
    pattern.push(word.text.toLowerCase());
  }
  return pattern.some((part) => typeof part === 'string') ? { pattern, taken: [...taken.values()] } : undefined;
}

/** Longer goals are neither learned nor matched. */
export const maxGoalChars = 1_000;
const maxValueWords = 12;
const maxTries = 5_000;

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
