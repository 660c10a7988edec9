import type { ModelConfig } from '../model/config.js';
import { embed } from '../model/embeddings.js';
import { similarity } from '../search/ranking.js';
import { digest } from '../store/digest.js';
import { type Note, Notes, type NoteVectors } from '../store/notes.js';
import type { Store } from '../store/store.js';
import { passagesOf, passagesOfNote } from './passages.js';

const batchSize = 64;
const requestTimeout = 10_000;
/** What is not embedded by then is left to the next recall. */
const refillTime = 30_000;

/** Models differ widely in how alike they find texts that have nothing in common. These show where that level is. */
const strangers = [
  'The glacier moved two metres last winter.',
  'A violin has four strings.',
  'Owls hunt mostly at night.',
  'The bridge was built of limestone in the ninth century.',
  'Tides follow the moon.',
];

async function embedAll(model: ModelConfig, texts: string[], signal?: AbortSignal): Promise<Float32Array[]> {
  const timeout = AbortSignal.timeout(requestTimeout);
  return embed(model, texts, signal ? AbortSignal.any([signal, timeout]) : timeout);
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

/** The stored vectors, with those made afresh that this model lacks or whose note has changed. */
async function vectorsOf(
  store: Store,
  notes: Note[],
  { model, dimensions, signal }: { model: ModelConfig; dimensions: number; signal?: AbortSignal },
): Promise<Map<string, NoteVectors>> {
  const table = new Notes(store);
  const key = digest(model.name, model.baseURL, dimensions);
  const vectors = await table.vectors(notes[0] as Note, key);
  const stale = notes.filter((note) => vectors.get(note.id)?.passages !== digest(note.text, note.about));
  const stopAt = Date.now() + refillTime;
  for (const batch of batchesOf(stale)) {
    if (Date.now() > stopAt) throw new Error('The notes are still being embedded.');
    const embedded = await embedAll(model, batch.flatMap(passagesOfNote), signal);
    const made = new Map<string, NoteVectors>();
    for (const note of batch) {
      const numbers = embedded.splice(0, passagesOfNote(note).length).flatMap((vector) => [...vector]);
      made.set(note.id, { passages: digest(note.text, note.about), vectors: Float32Array.from(numbers) });
    }
    await table.putVectors(key, made);
    for (const entry of made) vectors.set(...entry);
  }
  return vectors;
}

/** How close each of one owner's notes is to the query in its closest passage: 0 as strangers are, 1 for the same. */
export async function closenessTo(
  query: string,
  notes: Note[],
  { store, model, signal }: { store: Store; model: ModelConfig; signal?: AbortSignal },
): Promise<Map<Note, number>> {
  const asked = await embedAll(model, [...strangers, ...passagesOf(query)], signal);
  const unrelated = asked.splice(0, strangers.length);
  const dimensions = asked[0]?.length ?? 0;
  const stored = await vectorsOf(store, notes, { model, dimensions, signal });
  const closeness = new Map<Note, number>();
  for (const wanted of asked) {
    const level = unrelated.reduce((sum, vector) => sum + similarity(wanted, vector), 0) / unrelated.length;
    for (const note of notes) {
      const { vectors } = stored.get(note.id) as NoteVectors;
      for (let at = 0; at < vectors.length; at += dimensions) {
        const above = (similarity(wanted, vectors.subarray(at, at + dimensions)) - level) / Math.max(1 - level, 0.01);
        closeness.set(note, Math.max(closeness.get(note) ?? 0, above));
      }
    }
  }
  return closeness;
}
