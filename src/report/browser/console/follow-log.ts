import type { StreamPart } from '../../../core/conversation.js';
import { read } from './api.js';
import { poll } from './poll.js';

interface Follower {
  task: string;
  /** With the pieces of the answer. */
  text: boolean;
  hasEnded(): boolean;
  /** `isLast` says that the task has logged its end. */
  take(parts: StreamPart[], isLast: boolean): void | Promise<void>;
}

/** Each page is drawn, so events get this long to collect. */
const gatheringTime = 250;

/** Gives the task's log from its start, page by page, until the task has ended. */
export function followLog(signal: AbortSignal, { task, text, hasEnded, take }: Follower): void {
  let after = 0;
  poll(signal, async () => {
    const wasOver = hasEnded();
    const { parts, ended = false } = await read('log', { task, after, text, wait: !wasOver }, signal);
    await take(parts, ended);
    after = parts.at(-1)?.position ?? after;
    if (parts.length > 0) return wasOver ? 0 : gatheringTime;
    return wasOver ? undefined : ended ? 1_000 : 0;
  });
}
