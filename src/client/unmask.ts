import type { Client } from '@temporalio/client';
import { type Original, placeholdersIn, restoreWith } from '../platform/redaction/restore.js';
import { createReader } from '../platform/redaction/sealed.js';
import { describeTask } from './describe.js';
import { readViaWorker } from './workers.js';

const placeholdersPerRead = 5_000;

export type OriginalsSource = (placeholders: string[]) => Promise<[placeholder: string, Original][]>;

/** Restores what the source gives. A value without placeholders asks nothing of it. */
export async function unmaskFrom<T>(source: OriginalsSource, value: T): Promise<T> {
  const placeholders = placeholdersIn(value);
  if (placeholders.length === 0) return value;
  const originals = new Map(await source(placeholders));
  return restoreWith(value, ({ placeholder }) => originals.get(placeholder));
}

/** Asks a worker, which encrypts the values for a key that is made for this one request. */
export function originalsViaWorker(client: Client, taskId: string, signal?: AbortSignal): OriginalsSource {
  return async (all) => {
    const { taskQueue } = await describeTask(client, taskId);
    const { readerKey, open } = createReader();
    const batches: [string, Original][][] = [];
    for (let start = 0; start < all.length; start += placeholdersPerRead) {
      const placeholders = all.slice(start, start + placeholdersPerRead);
      let json = '';
      for (let more = true; more; ) {
        const request = { taskId, placeholders, readerKey, offset: json.length };
        const piece = await readViaWorker(client, taskQueue, 'readOriginals', request, signal);
        json += open(piece.sealed);
        more = piece.more;
      }
      batches.push(JSON.parse(json));
    }
    return batches.flat();
  };
}
