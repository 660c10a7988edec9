// V8 lets the heap grow to four times what it last found alive. With large values that comes to gigabytes, although
// each is dropped within seconds. A collection takes a small part of the time that such a value takes anyway.
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const bytesBetweenCollections = 32_000_000;
const maxHeapGrowth = 128_000_000;

let uncollectedBytes = 0;
let collect: (() => void) | undefined = globalThis.gc;

/** Call it where a large value with so many bytes of JSON has just been dropped, or is about to be built. */
export function collectGarbageFor(bytes: number): void {
  uncollectedBytes += bytes;
  if (uncollectedBytes >= bytesBetweenCollections) collectGarbage();
}

/** For long work that leaves garbage behind. Call what it returns now and then. */
export function limitHeapGrowth(): () => void {
  const used = (): number => getHeapStatistics().used_heap_size;
  let least = Number.POSITIVE_INFINITY;
  return () => {
    least = Math.min(least, used());
    if (used() - least < maxHeapGrowth) return;
    collectGarbage();
    least = used();
  };
}

function collectGarbage(): void {
  uncollectedBytes = 0;
  collect ??= exposeCollector();
  collect();
}

function exposeCollector(): () => void {
  setFlagsFromString('--expose-gc');
  const gc = runInNewContext('globalThis.gc');
  // Otherwise contexts that are made later would have `gc` too.
  setFlagsFromString('--no-expose-gc');
  return gc;
}
