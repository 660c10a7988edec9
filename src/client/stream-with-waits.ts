import { setTimeout as sleep } from 'node:timers/promises';
import type { TaskEvent, Wait } from '../core/task.js';
import type { Task } from './task.js';

export type FollowedPart =
  | { kind: 'text'; text: string }
  | { kind: 'text_reset' }
  | { kind: 'event'; event: TaskEvent }
  | { kind: 'waits'; waits: Wait[] };

const settlements = new Set(['approved', 'rejected', 'answered', 'resolved']);
const firstDelay = 50;
const longestDelay = 15_000;

/**
 * The task's stream from its start, and what the task waits for whenever that may have changed. The log names a wait
 * without its details, and doesn't say whether it is still open, so the status is read when the stream falls quiet.
 */
export async function* streamWithWaits(task: Task, signal?: AbortSignal): AsyncGenerator<FollowedPart> {
  const finished = new AbortController();
  const parts = task.stream({ signal: signal ? AbortSignal.any([signal, finished.signal]) : finished.signal });
  const unsettled = new Set<unknown>();
  let delay: number | undefined;
  let next = parts.next();
  try {
    for (;;) {
      const read = await (delay === undefined ? next : Promise.race([next, sleep(delay, undefined, { ref: false })]));
      if (read === undefined) {
        // A query fails while the server restarts, and is then made again. The stream reports whatever is worse.
        const status = await task.status().catch(() => undefined);
        // Only waits that the stream has reached, so that a reader has seen all that came before them.
        const waits = status?.waitingFor.filter(({ id }) => unsettled.has(id));
        if (waits) yield { kind: 'waits', waits };
        // A sub-agent logs its wait before the root task hears of it.
        delay = waits?.length === unsettled.size ? undefined : Math.min(2 * (delay ?? firstDelay), longestDelay);
        continue;
      }
      if (read.done) return;
      const part = read.value;
      if ('at' in part) {
        if (part.type === 'waiting') unsettled.add(part.data?.id);
        if (unsettled.size > 0) delay = firstDelay;
        if (settlements.has(part.type)) unsettled.delete(part.data?.id);
        yield { kind: 'event', event: part };
      } else yield part.type === 'text' ? { kind: 'text', text: part.text } : { kind: 'text_reset' };
      next = parts.next();
    }
  } finally {
    next.catch(() => {});
    finished.abort();
    parts.return(undefined).catch(() => {});
  }
}
