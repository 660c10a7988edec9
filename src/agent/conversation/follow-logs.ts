import { setTimeout as sleep } from 'node:timers/promises';
import type { LogCursor, LogPage } from '../../core/contracts/conversation.js';
import type { StreamPart } from '../../core/conversation.js';
import type { Store } from '../../platform/store/store.js';

// At up to six bytes a character in a payload, this stays below Temporal's limit.
const pageChars = 250_000;
/** A task that was just started is in the store by then. */
const timeToBegin = 1_000;

/** Returns once one of the logs has news or has ended, or with no page when the signal fires. */
export async function followLogs(store: Store, cursors: LogCursor[], signal: AbortSignal): Promise<LogPage[]> {
  for (const startedAt = Date.now(); ; ) {
    const tasks = await store.tasks.locateAll(cursors.map(({ taskId }) => taskId));
    const roots = [...new Set([...tasks.values()].map(({ root }) => root))];
    const latest = await store.logWatcher.latest(roots);
    const pages: LogPage[] = [];
    const room = { chars: pageChars };
    for (const [index, cursor] of cursors.entries()) {
      const task = tasks.get(cursor.taskId);
      const hasNews = task && (latest.get(task.root) ?? 0) > cursor.after;
      if (room.chars <= 0) break;
      const read = hasNews ? await store.events.readParts(task.root, cursor) : [];
      const parts = fitting(read, room);
      const ended = task ? task.closed && read.length === 0 : Date.now() - startedAt > timeToBegin;
      if (parts.length > 0 || ended) pages.push({ index, parts, ended });
    }
    if (pages.length > 0 || signal.aborted) return pages;
    const isUnknown = cursors.some(({ taskId }) => !tasks.has(taskId));
    if (isUnknown) await sleep(20);
    else await store.logWatcher.waitForNews(new Map(roots.map((root) => [root, latest.get(root) ?? 0])), signal);
  }
}

/** At least one, so that a reader always gets on. */
export function fitting<Part extends StreamPart>(parts: Part[], room = { chars: pageChars }): Part[] {
  return parts.filter((part) => {
    const fits = room.chars > 0;
    room.chars -= JSON.stringify(part).length;
    return fits;
  });
}
