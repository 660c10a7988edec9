import { setTimeout as sleep } from 'node:timers/promises';
import type { LogCursor, LogPage, RecordReads } from '../core/contracts/record.js';
import type { StreamPart } from '../core/conversation.js';
import { rowsAtOnce } from '../platform/store/log/events.js';
import type { Store } from '../platform/store/store.js';

type Input = Parameters<RecordReads['followLogs']>[0];

/** Between the looks of a read that gathers, or that waits for a sub-agent's task to begin. */
const pause = 25;

/** Returns the logs that have news or have ended, and no page where the time runs out or the signal fires first. */
export async function followLogs(
  store: Store,
  { cursors, waitFor, gather = 0 }: Input,
  chars: number,
  signal: AbortSignal,
): Promise<LogPage[]> {
  let until = Date.now() + waitFor;
  for (;;) {
    const { pages, seen } = await readPages(store, cursors, chars);
    if (pages.length > 0) until = Math.min(until, Date.now() + gather);
    const isUrgent = pages.some((page) => cannotWait(page, cursors[page.index] as LogCursor));
    if (isUrgent || signal.aborted || Date.now() >= until) return pages;
    if (pages.length > 0 || !seen) await sleep(pause);
    if (seen) await store.logWatcher.waitForNews(seen, until, signal);
  }
}

/** `seen` has the latest position of each log, unless one of them is not known yet. */
async function readPages(
  store: Store,
  cursors: LogCursor[],
  chars: number,
): Promise<{ pages: LogPage[]; seen?: Map<string, number> }> {
  const places = await store.tasks.locateAll(cursors);
  // A root task's key names its log even before it has begun.
  const roots = cursors.map(({ key }, index) => places[index]?.root ?? key);
  const known = [...new Set(roots.filter((root) => root !== undefined))];
  const latest = await store.logWatcher.latest(known);
  const pages: LogPage[] = [];
  let room = chars;
  for (const [index, cursor] of cursors.entries()) {
    const root = roots[index];
    if (root === undefined || room <= 0) continue;
    const { after, text } = cursor;
    const read = (latest.get(root) ?? 0) > after ? await store.events.readParts(root, { after, text }) : [];
    // At least one fits, so that a reader always gets on.
    const parts = read.filter((part) => {
      const fits = room > 0;
      room -= JSON.stringify(part).length;
      return fits;
    });
    const more = parts.length < read.length || read.length === rowsAtOnce;
    const ended = !more && places[index]?.hasResult === true;
    if (parts.length > 0 || ended) pages.push({ index, parts, more, ended });
  }
  const seen = new Map(known.map((root) => [root, latest.get(root) ?? 0]));
  return { pages, seen: roots.includes(undefined) ? undefined : seen };
}

/** Somebody is waiting for an answer to begin or to end, or is being waited for. */
function cannotWait({ parts, more, ended }: LogPage, { hasText }: LogCursor): boolean {
  const isAwaited = ({ type }: StreamPart): boolean =>
    type === 'waiting' || type === 'wait_relayed' || (type === 'text' && !hasText);
  return Boolean(more || ended) || parts.some(isAwaited);
}
