import { messageOf } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import { digest } from '../../platform/digest.js';
import type { ModelConfig } from '../../platform/model/config.js';
import { bestFirst, fuse, type Hit, LexicalIndex, similarity, termsOf } from '../../platform/search.js';
import { isOutage } from '../../platform/store/database/outage.js';
import type { Note, NoteDraft } from '../../platform/store/memory/notes.js';
import type { Owner } from '../../platform/store/owners.js';
import type { Store } from '../../platform/store/store.js';
import { withTimeout } from '../../platform/with-timeout.js';
import { tracedEmbed } from '../../runtime/models/model-spans.js';

/** One owner's notes that are relevant to the query, best first. `outage` says why embeddings were not used. */
export async function searchNotes(
  query: string,
  notes: Note[],
  { store, model, signal }: { store: Store; model?: ModelConfig; signal?: AbortSignal },
): Promise<{ found: Note[]; outage?: string }> {
  if (notes.length === 0 || query.trim() === '') return { found: [] };
  let similarity: Map<Note, number> | undefined;
  let outage: string | undefined;
  try {
    similarity = model && (await noteSimilarity(query, notes, { store, model, signal }));
  } catch (error) {
    signal?.throwIfAborted();
    if (isOutage(error)) throw error;
    outage = messageOf(error);
  }
  return { found: rankNotes(query, notes, similarity).map(({ item }) => item), outage };
}

const maxTextChars = 2_000;
const maxSentences = 16;
const segmenter = new Intl.Segmenter('en', { granularity: 'sentence' });

function sentencesOf(text: string): string[] {
  return Array.from(segmenter.segment(text), ({ segment }) => segment.trim()).filter(Boolean);
}

/** A text whole, and then by sentence: one sentence that matches is lost in the whole of a long text. */
function passagesOf(text: string): string[] {
  const whole = clip(text.trim(), maxTextChars);
  return [...new Set([whole, ...sentencesOf(whole).slice(0, maxSentences)])];
}

function passagesOfNote({ text, about }: NoteDraft): string[] {
  return about ? [...passagesOf(text), about] : passagesOf(text);
}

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

interface EmbeddingContext {
  store: Store;
  model: ModelConfig;
  signal?: AbortSignal;
}

const batchSize = 64;
const requestTimeout = 10_000;
/** What is not embedded by then is left to the next recall. */
const maxEmbeddingMs = 30_000;

/** Models differ widely in the similarity that they give unrelated texts. These sentences measure that baseline. */
const baselineTexts = [
  'The glacier moved two metres last winter.',
  'A violin has four strings.',
  'Owls hunt mostly at night.',
  'The bridge was built of limestone in the ninth century.',
  'Tides follow the moon.',
];

async function embedAll(model: ModelConfig, texts: string[], signal?: AbortSignal): Promise<Float32Array[]> {
  return tracedEmbed(model, texts, withTimeout(signal, requestTimeout));
}

function batchesOf(notes: Note[]): Note[][] {
  const batches: Note[][] = [];
  let room = 0;
  for (const note of notes) {
    const size = passagesOfNote(note).length;
    if (size > room) {
      batches.push([]);
      room = batchSize;
    }
    batches.at(-1)?.push(note);
    room -= size;
  }
  return batches;
}

/** The owner who reads all of these notes, some of which may be undivided. */
function readerOf(notes: Note[]): Owner {
  return notes.find(({ context }) => context) ?? (notes[0] as Note);
}

function digestOf({ text, about }: Note): string {
  return digest(text, about);
}

/** Makes the vectors that this model lacks, or whose note has changed. Those of other models stay. */
async function embedMissing(notes: Note[], key: string, { store, model, signal }: EmbeddingContext): Promise<void> {
  const stored = await store.vectors.digests(readerOf(notes), key);
  const stopAt = Date.now() + maxEmbeddingMs;
  for (const batch of batchesOf(notes.filter((note) => stored.get(note.id) !== digestOf(note)))) {
    if (Date.now() > stopAt) throw new Error('The notes are still being embedded.');
    const embedded = await embedAll(model, batch.flatMap(passagesOfNote), signal);
    const made = batch.map((note) => ({
      note: note.id,
      passages: digestOf(note),
      vectors: embedded.splice(0, passagesOfNote(note).length),
    }));
    await store.vectors.put(key, made);
  }
}

/** The similarity of each of one owner's notes to the query: 0 for unrelated text, 1 for an identical passage. */
async function noteSimilarity(query: string, notes: Note[], context: EmbeddingContext): Promise<Map<Note, number>> {
  const { store, model, signal } = context;
  const asked = await embedAll(model, [...baselineTexts, ...passagesOf(query)], signal);
  const unrelated = asked.splice(0, baselineTexts.length);
  const key = digest(model.name, model.baseURL, asked[0]?.length);
  await embedMissing(notes, key, context);
  const levels = asked.map(
    (wanted) => unrelated.reduce((sum, vector) => sum + similarity(wanted, vector), 0) / unrelated.length,
  );
  const cosines = await store.vectors.compare(readerOf(notes), key, asked);
  return new Map(
    notes.map((note) => {
      const above = levels.map(
        (level, at) => ((cosines.get(note.id)?.[at] ?? level) - level) / Math.max(1 - level, 0.01),
      );
      return [note, Math.max(0, ...above)];
    }),
  );
}
