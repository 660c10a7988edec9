import { messageOf } from '../../core/errors.js';
import type { ModelConfig } from '../../platform/model/config.js';
import type { Note } from '../../platform/store/notes.js';
import { isOutage } from '../../platform/store/outage.js';
import type { Store } from '../../platform/store/store.js';
import { closenessTo } from './meaning.js';
import { rankNotes } from './rank-notes.js';

/** The notes of one owner that bear on the query, best first. `outage` says why words alone had to do. */
export async function searchNotes(
  query: string,
  notes: Note[],
  { store, model, signal }: { store: Store; model?: ModelConfig; signal?: AbortSignal },
): Promise<{ found: Note[]; outage?: string }> {
  if (notes.length === 0 || query.trim() === '') return { found: [] };
  let closeness: Map<Note, number> | undefined;
  let outage: string | undefined;
  try {
    closeness = model && (await closenessTo(query, notes, { store, model, signal }));
  } catch (error) {
    signal?.throwIfAborted();
    if (isOutage(error)) throw error;
    outage = messageOf(error);
  }
  return { found: rankNotes(query, notes, closeness).map(({ item }) => item), outage };
}
