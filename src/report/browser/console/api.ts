import { useEffect, useRef, useState } from 'preact/hooks';
import { type Commands, type ConsoleSetup, callParameter, consoleHeader, type Reads } from '../../console-api.js';

export const setup: ConsoleSetup = JSON.parse(document.getElementById('console')?.textContent ?? '');

/** The handler's refusal, or with the status 0 a handler that could not be reached. */
class CallError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The page's own address is kept, with its query, since the handler may be mounted anywhere. */
async function call(name: string, input: object, init: RequestInit): Promise<never> {
  const url = new URL(location.origin);
  Object.assign(url, { pathname: location.pathname, search: location.search });
  url.searchParams.set(callParameter, name);
  if (init.method === 'GET') url.searchParams.set('input', JSON.stringify(input));
  const headers = { [consoleHeader]: '1', 'content-type': 'application/json' };
  const lose = (): never => {
    const caveat = init.method === 'GET' ? 'This page keeps trying.' : 'It may still have got your command.';
    throw new CallError(0, `The server did not answer. ${caveat}`);
  };
  // A connection that has died in silence would hold its view up for ever.
  const signal = AbortSignal.any([AbortSignal.timeout(60_000), ...(init.signal ? [init.signal] : [])]);
  const response = await fetch(url, { ...init, signal, headers, redirect: 'manual' }).catch(lose);
  if (response.ok) return response.json().catch(lose) as Promise<never>;
  if (response.type === 'opaqueredirect') throw new CallError(401, 'Reload the page to sign in again.');
  // Anything but plain text is a proxy's error page.
  if (response.headers.get('content-type')?.startsWith('text/plain'))
    throw new CallError(response.status, await response.text().catch(lose));
  if (response.status >= 500) lose();
  throw new CallError(response.status, `The server answered ${response.status}.`);
}

export function hasStatus(error: unknown, status: number): error is CallError {
  return error instanceof CallError && error.status === status;
}

export function read<Name extends keyof Reads>(
  name: Name,
  input: Parameters<Reads[Name]>[0],
  signal?: AbortSignal,
): Promise<ReturnType<Reads[Name]>> {
  return call(name, input, { method: 'GET', signal });
}

/** After a lost reply it is sent once more, to learn whether it counted. Only a replan would count twice. */
export function command<Name extends keyof Commands>(
  name: Name,
  input: Parameters<Commands[Name]>[0],
): Promise<ReturnType<Commands[Name]>> {
  const send = (): Promise<never> => call(name, input, { method: 'POST', body: JSON.stringify(input) });
  return send().catch((error) =>
    hasStatus(error, 0) && name !== 'replan' ? sleep(1_000).then(send) : Promise.reject(error),
  );
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** `crypto.randomUUID` is missing on plain HTTP. */
export function newId(): string {
  return [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16).padStart(2, '0')).join('');
}

// Keeps the views up to date. One long poll learns of changes, and each view then reads its data again.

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
