import { LexicalIndex } from '../../platform/search/lexical-index.js';
import { bestFirst, fuse, type Hit } from '../../platform/search/ranking.js';
import { termsOf } from '../../platform/search/terms.js';
import type { Note } from '../../platform/store/notes.js';
import { passagesOf, passagesOfNote } from './passages.js';

const maxReranked = 30;
/** Once one note reaches the threshold, the others need only this share of it. */
const secondaryShare = 0.75;

/** The best of n random scores grows like this, so a large memory needs a higher threshold than a small one. */
function bestByChance(notes: number): number {
  return Math.sqrt(2 * Math.log(notes + 2));
}

/** What the best note must reach for anything to be recalled. */
function recallThreshold(chance: number, hasEmbeddings: boolean): number {
  return hasEmbeddings ? Math.max(0.33, 0.14 * chance) : 0.024 * chance ** 2;
}

function termSets(passages: string[]): Set<string>[] {
  return passages.map((passage) => new Set(termsOf(passage)));
}

/** From 0 to 1: how much of a passage of the query and one of the note is shared, with rare words counting more. */
function overlap(asked: Set<string>[], note: Note, index: LexicalIndex<Note>, chance: number): number {
  const weigh = (terms: Iterable<string>): number => [...terms].reduce((sum, term) => sum + 1 + index.rarity(term), 0);
  let best = 0;
  for (const held of termSets(passagesOfNote(note))) {
    for (const wanted of asked) {
      const shared = [...wanted].filter((term) => held.has(term));
      if (shared.length === 0) continue;
      const [ofQuery, ofNote] = [weigh(shared) / weigh(wanted), weigh(shared) / weigh(held)];
      // One shared word is often chance, unless it is all that one side has.
      const trust = shared.length > 1 || ofQuery === 1 || ofNote === 1 ? 1 : 1.5 / chance;
      best = Math.max(best, (trust * (ofQuery + Math.sqrt(ofQuery * ofNote))) / 2);
    }
  }
  return best;
}

/** Gathers candidates by words and meaning, reranks them passage by passage, and drops the weak. */
export function rankNotes(query: string, notes: Note[], similarity?: Map<Note, number>): Hit<Note>[] {
  const index = new LexicalIndex(notes, [{ text: ({ text, about = '' }) => `${text} ${about}`, weight: 1 }]);
  const asked = passagesOf(query);
  const candidates = fuse([
    { hits: index.search(asked[0] ?? ''), weight: 1 },
    { hits: bestFirst(similarity ?? []), weight: 1 },
  ]);
  const terms = termSets(asked);
  const chance = bestByChance(notes.length);
  const needed = recallThreshold(chance, similarity !== undefined);
  const judged = candidates.slice(0, maxReranked).map(({ item, score }) => {
    const shared = overlap(terms, item, index, chance);
    return { item, score, evidence: similarity ? (similarity.get(item) ?? 0) + shared / 2 : shared };
  });
  if (!judged.some(({ evidence }) => evidence >= needed)) return [];
  const kept = judged.filter(({ evidence }) => evidence >= needed * secondaryShare);
  return bestFirst(kept.map(({ item, score, evidence }): [Note, number] => [item, evidence + score / 2]));
}
