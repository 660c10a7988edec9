import { bestFirst, type Hit } from './ranking.js';
import { termsOf } from './terms.js';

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
