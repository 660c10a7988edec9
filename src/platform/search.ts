// Searches by words, and joins rankings.
import { stemmer } from 'stemmer';

export interface Field<Item> {
  text(item: Item): string;
  /** How many times a word counts in this field. */
  weight: number;
}

const saturation = 1.2;
const lengthPenalty = 0.75;

/** BM25F: a term's weighted counts are summed over the fields first, so repeating it in each gains little. */
export class LexicalIndex<Item> {
  private readonly counts = new Map<string, Map<Item, number>>();
  private readonly size: number;

  constructor(items: readonly Item[], fields: Field<Item>[]) {
    this.size = items.length;
    for (const field of fields) this.add(items, field);
  }

  /** Every item that shares a term with the query, best first. */
  search(query: string): Hit<Item>[] {
    const scores = new Map<Item, number>();
    for (const term of new Set(termsOf(query))) {
      const rarity = this.rarity(term);
      for (const [item, count] of this.counts.get(term) ?? []) {
        scores.set(item, (scores.get(item) ?? 0) + (rarity * count * (saturation + 1)) / (count + saturation));
      }
    }
    return bestFirst(scores);
  }

  /** The inverse document frequency of a term from `termsOf`. */
  rarity(term: string): number {
    const documentCount = this.counts.get(term)?.size ?? 0;
    return Math.log(1 + (this.size - documentCount + 0.5) / (documentCount + 0.5));
  }

  private add(items: readonly Item[], { text, weight }: Field<Item>): void {
    const filled = items.map((item) => ({ item, terms: termsOf(text(item)) })).filter(({ terms }) => terms.length > 0);
    const averageLength = filled.reduce((sum, { terms }) => sum + terms.length, 0) / filled.length;
    for (const { item, terms } of filled) {
      const worth = weight / (1 - lengthPenalty + (lengthPenalty * terms.length) / averageLength);
      for (const term of terms) {
        const counts = this.counts.get(term) ?? new Map<Item, number>();
        this.counts.set(term, counts.set(item, (counts.get(item) ?? 0) + worth));
      }
    }
  }
}

// Words such as "on", "off", "up" and "all" stay: they tell `turn_on` from `turn_off`.
const stopWords = new Set(
  `a about also am an and any are as at be been being but by can could d did do does for from had has have he her here
  him his how i if in into is it its just ll m may me might must my of or our please re s shall she should so some such
  t than that the their them then there these they this those to us ve was we were what when where which while who whom
  why will with would you your`.split(/\s+/),
);

const unspaced = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}`;
const letter = String.raw`[\p{L}\p{M}]`;
const runs = new RegExp(String.raw`((?:(?=[${unspaced}])${letter})+)|(?:(?![${unspaced}])${letter})+|\p{N}+`, 'gu');
const caseChange = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
const maxWordLength = 40;

/** The searchable terms of a text, in order: stems of words, and pairs of characters where a script has no spaces. */
export function termsOf(text: string): string[] {
  const plain = text
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .normalize('NFC');
  return [...plain.matchAll(runs)].flatMap(([run, isUnspaced]) => (isUnspaced ? pairsOf(run) : stemsOf(run)));
}

/** "GitHub" gives "git", "hub" and "github", so that it is found however it is written. */
function stemsOf(run: string): string[] {
  const pieces = run.split(caseChange);
  return (pieces.length > 1 ? [...pieces, run] : pieces)
    .map((word) => word.toLowerCase())
    .filter((word) => word.length <= maxWordLength && !stopWords.has(word))
    .map((word) => stemmer(word));
}

function pairsOf(run: string): string[] {
  const characters = [...run];
  return characters.length === 1 ? characters : characters.slice(1).map((next, at) => characters[at] + next);
}

export interface Hit<Item> {
  item: Item;
  score: number;
}

export function bestFirst<Item>(scores: Iterable<[Item, number]>): Hit<Item>[] {
  return Array.from(scores, ([item, score]) => ({ item, score })).sort((a, b) => b.score - a.score);
}

/** The cosine of two vectors of unit length. */
export function similarity(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += (a[at] as number) * (b[at] as number);
  return sum;
}

/**
 * Joins rankings whose scores have different scales: each is stretched to the range from 0 to 1, and they are summed
 * by weight. Unlike a fusion by rank alone, it keeps the lead of a clear winner.
 */
export function fuse<Item>(rankings: { hits: Hit<Item>[]; weight: number }[]): Hit<Item>[] {
  const scores = new Map<Item, number>();
  for (const { hits, weight } of rankings) {
    const best = hits[0]?.score ?? 0;
    const worst = hits.at(-1)?.score ?? 0;
    for (const { item, score } of hits) {
      const share = best === worst ? 1 : (score - worst) / (best - worst);
      scores.set(item, (scores.get(item) ?? 0) + weight * share);
    }
  }
  return bestFirst(scores);
}

/** The first of every list, then the second of every list, and so on, each item once. */
export function interleave<Item>(lists: Item[][]): Item[] {
  const taken = new Set<Item>();
  for (let at = 0, open = lists; open.length > 0; at++) {
    open = open.filter((list) => at < list.length);
    for (const list of open) taken.add(list[at] as Item);
  }
  return [...taken];
}
