import { messageOf } from '../../core/errors.js';
import type { ModelConfig } from '../../platform/model/config.js';
import type { Note } from '../../platform/store/notes.js';
import { isOutage } from '../../platform/store/outage.js';
import type { Store } from '../../platform/store/store.js';
import { noteSimilarity } from './note-similarity.js';
import { rankNotes } from './rank-notes.js';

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
