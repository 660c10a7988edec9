// Keeps the views up to date. One long poll learns of changes, and each view then reads its data again.
import { useEffect, useRef, useState } from 'preact/hooks';
import { read, sleep } from './api.js';

const retryAfter = 1_500;
/** The least time between two reads of a view, in which changes collect. */
const gatheringTime = 250;
const readers = new Set<() => void>();

export function refreshViews(): void {
  for (const reader of readers) reader();
}

/** A browser has few connections to one host, so a hidden tab holds none. */
export async function untilVisible(): Promise<void> {
  if (document.hidden) await new Promise((resolve) => addEventListener('visibilitychange', resolve, { once: true }));
}

/** Runs for as long as the page is open. `report` is told why the page may be out of date, and when that is over. */
export async function followNews(report: (problem?: string) => void): Promise<never> {
  for (let after: string | undefined; ; await untilVisible()) {
    try {
      const { mark, changed } = await read('news', { after });
      if (changed || after === undefined) refreshViews();
      after = mark;
      report();
      await sleep(gatheringTime);
    } catch (error) {
      // A mark may mean nothing to a server that has restarted.
      after = undefined;
      report((error as Error).message);
      await sleep(retryAfter);
    }
  }
}

export interface Live<Data> {
  /** The latest that was read. It stays while another key is read, or a read fails. */
  data?: Data;
  /** The key for which it was read. */
  key?: string;
  error?: Error;
}

interface LiveOptions<Data> {
  /** For what changes without news: after how many milliseconds to read again. */
  every?(data: Data): number | undefined;
  ignoresNews?: boolean;
}

/** Reads now, when `key` changes, at each piece of news, and again after a failure. */
export function useLive<Data>(
  key: string,
  load: (signal: AbortSignal) => Promise<Data>,
  { every, ignoresNews }: LiveOptions<Data> = {},
): Live<Data> {
  const [live, setLive] = useState<Live<Data>>({});
  const latestLoad = useRef(load);
  latestLoad.current = load;
  useEffect(() => {
    const leaving = new AbortController();
    const { signal } = leaving;
    let wake = (): void => {};
    const reader = (): void => wake();
    async function keepReading(): Promise<void> {
      while (!signal.aborted) {
        const woken = new Promise<void>((resolve) => {
          wake = resolve;
        });
        const began = performance.now();
        let delay: number | undefined = retryAfter;
        try {
          const data = await latestLoad.current(signal);
          if (!signal.aborted) setLive({ data, key });
          delay = every?.(data);
        } catch (error) {
          if (!signal.aborted) setLive((earlier) => ({ ...earlier, error: error as Error }));
        }
        // A slow read gets a long rest, so that open pages can't keep a busy store occupied.
        const rest = sleep(Math.min(retryAfter, gatheringTime + performance.now() - began));
        await Promise.race(delay === undefined ? [woken] : [woken, sleep(delay)]);
        await rest.then(untilVisible);
      }
    }
    if (!ignoresNews) readers.add(reader);
    void keepReading();
    return () => {
      readers.delete(reader);
      leaving.abort();
    };
  }, [key]);
  return live;
}
