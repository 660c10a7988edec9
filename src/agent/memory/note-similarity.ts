import { digest } from '../../platform/digest.js';
import type { ModelConfig } from '../../platform/model/config.js';
import { similarity } from '../../platform/search/ranking.js';
import type { Note } from '../../platform/store/notes.js';
import type { Owner } from '../../platform/store/owners.js';
import type { Store } from '../../platform/store/store.js';
import { withTimeout } from '../../platform/with-timeout.js';
import { tracedEmbed } from '../../runtime/model-spans.js';
import { passagesOf, passagesOfNote } from './passages.js';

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
export async function noteSimilarity(
  query: string,
  notes: Note[],
  context: EmbeddingContext,
): Promise<Map<Note, number>> {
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
