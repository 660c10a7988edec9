import { type Json, mapLeaves } from '../core/json.js';
import { type Original, placeholdersIn, restoreWith } from '../platform/redaction/restore.js';
import { createReader } from '../platform/redaction/sealed.js';
import type { Records } from './records.js';

const placeholdersPerRead = 5_000;

export type OriginalsSource = (placeholders: string[]) => Promise<[placeholder: string, Original][]>;

/** Restores what the source gives. A value without placeholders asks nothing of it. */
export async function unmaskFrom<T>(source: OriginalsSource, value: T): Promise<T> {
  const placeholders = placeholdersIn(value);
  if (placeholders.length === 0) return value;
  const originals = new Map(await source(placeholders));
  return restoreWith(value, ({ placeholder }) => originals.get(placeholder));
}

/** Puts the placeholders of `shown` back wherever `value` has their real values. Restoring it gives `value` again. */
export async function maskFrom<T>(source: OriginalsSource, shown: unknown, value: T): Promise<T> {
  const placeholders = placeholdersIn(shown);
  if (placeholders.length === 0) return value;
  const originals = new Map(await source(placeholders));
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
export function originalsOf(records: Records, taskId: string, signal?: AbortSignal): OriginalsSource {
  return async (all) => {
    const found = await records.find(taskId);
    const read = await records.of(found);
    const { readerKey, open } = createReader();
    const batches: [string, Original][][] = [];
    for (let start = 0; start < all.length; start += placeholdersPerRead) {
      const placeholders = all.slice(start, start + placeholdersPerRead);
      let json = '';
      for (let more = true; more; ) {
        const request = { ...found.ref, placeholders, readerKey, offset: json.length };
        const piece = await read('readOriginals', request, signal);
        json += open(piece.sealed);
        more = piece.more;
      }
      batches.push(JSON.parse(json));
    }
    return batches.flat();
  };
}
