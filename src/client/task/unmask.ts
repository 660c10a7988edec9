import { type Json, mapLeaves } from '../../core/json.js';
import { type Original, placeholdersIn, restoreWith } from '../../platform/redaction/restore.js';
import { createReader } from '../../platform/redaction/sealed.js';
import type { Records } from '../reads/records.js';

const placeholdersPerRead = 5_000;

/** The task whose masked values are meant. */
interface Source {
  records: Records;
  taskId: string;
  signal?: AbortSignal;
}

/** Puts the real values in place of their placeholders. */
export async function unmask<T>(source: Source, value: T): Promise<T> {
  const originals = await readOriginals(source, placeholdersIn(value));
  return originals.size === 0 ? value : restoreWith(value, ({ placeholder }) => originals.get(placeholder));
}

/** Puts the placeholders of `shown` back wherever `value` has their real values. Restoring it gives `value` again. */
export async function maskAsShown<T>(source: Source, shown: unknown, value: T): Promise<T> {
  const originals = await readOriginals(source, placeholdersIn(shown));
  if (originals.size === 0) return value;
  const longestFirst = [...originals].sort(([, a], [, b]) => b.value.length - a.value.length);
  return mapLeaves(value as Json, (real) => {
    const masked = longestFirst.reduce(
      (text, [placeholder, original]) => text.replaceAll(original.value, () => placeholder),
      String(real),
    );
    const restored = (of: Json): Json => restoreWith([of], ({ placeholder }) => originals.get(placeholder))[0] as Json;
    return masked !== String(real) && restored(masked) === restored(real) ? masked : real;
  }) as T;
}

/** The values are encrypted for a key that is made for this one request, since a worker's reply is in a history. */
async function readOriginals({ records, taskId, signal }: Source, all: string[]): Promise<Map<string, Original>> {
  if (all.length === 0) return new Map();
  const found = await records.find(taskId);
  const read = await records.of(found);
  const { readerKey, open } = createReader();
  const batches: [string, Original][][] = [];
  for (let start = 0; start < all.length; start += placeholdersPerRead) {
    const placeholders = all.slice(start, start + placeholdersPerRead);
    let json = '';
    for (let more = true; more; ) {
      const piece = await read('readOriginals', { ...found.ref, placeholders, readerKey, offset: json.length }, signal);
      json += open(piece.sealed);
      more = piece.more;
    }
    batches.push(JSON.parse(json));
  }
  return new Map(batches.flat());
}
