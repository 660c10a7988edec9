// Without the store each read of a log is a short workflow, so all followers of one client and queue share their reads.
import type { Client } from '@temporalio/client';
import type { LogCursor, LogPage } from '../../core/contracts/record.js';
import { readViaWorker } from '../temporal/workers.js';

interface Follower {
  cursor: LogCursor;
  /** How long its page may wait for more. */
  gather: number;
  /** Gets nothing where the read's time ran out. */
  resolve(page?: LogPage): void;
  reject(error: unknown): void;
  left: AbortSignal;
}

const maxFollowersInRead = 1_000;
/** Reads end at round times, so that those which ran apart come back together and go on as one. */
const period = 60_000;

/**
 * Quiet followers are read apart from busy ones, whose reads end with each piece. A follower waits `delay` milliseconds
 * for others to join its read, and until `apart` have passed since its group's last one.
 */
const groups = { joining: { delay: 0, apart: 300 }, busy: { delay: 0, apart: 0 }, quiet: { delay: 30, apart: 100 } };
type Group = keyof typeof groups;

class SharedReads {
  followers = 0;
  private readonly waiting: Record<Group, Follower[]> = { joining: [], busy: [], quiet: [] };
  private readonly lastReadAt: Record<Group, number> = { joining: 0, busy: 0, quiet: 0 };

  constructor(
    private readonly client: Client,
    private readonly taskQueue: string,
  ) {}

  add(follower: Follower, group: Group): void {
    const waiting = this.waiting[group];
    if (follower.left.aborted || waiting.push(follower) > 1) return;
    const { delay, apart } = groups[group];
    const start = (): void => {
      this.lastReadAt[group] = Date.now();
      while (waiting.length > 0) void this.read(waiting.splice(0, maxFollowersInRead));
    };
    setTimeout(start, Math.max(delay, this.followers > 1 ? this.lastReadAt[group] + apart - Date.now() : 0));
  }

  private async read(followers: Follower[]): Promise<void> {
    const unwanted = new AbortController();
    const check = (): void => void (followers.every(({ left }) => left.aborted) && unwanted.abort());
    for (const { left } of followers) left.addEventListener('abort', check);
    check();
    const input = {
      cursors: followers.map(({ cursor }) => cursor),
      waitFor: period - ((Date.now() + period / 2) % period) + period / 2,
      gather: Math.min(...followers.map(({ gather }) => gather)),
    };
    try {
      const pages = await readViaWorker(this.client, this.taskQueue, 'followLogs', input, unwanted.signal);
      const byIndex = new Map(pages.map((page) => [page.index, page]));
      for (const [index, follower] of followers.entries()) {
        if (byIndex.has(index) || pages.length === 0) follower.resolve(byIndex.get(index));
        else this.add(follower, 'quiet');
      }
    } catch (error) {
      for (const follower of followers) follower.reject(error);
    } finally {
      for (const { left } of followers) left.removeEventListener('abort', check);
    }
  }
}

const shared = new WeakMap<Client, Map<string, SharedReads>>();

function readsOf(client: Client, taskQueue: string): SharedReads {
  const byQueue = shared.get(client) ?? new Map<string, SharedReads>();
  const reads = byQueue.get(taskQueue) ?? new SharedReads(client, taskQueue);
  shared.set(client, byQueue.set(taskQueue, reads));
  return reads;
}

/** Nothing where the read's time ran out. */
export function nextSharedPage(
  client: Client,
  taskQueue: string,
  { cursor, group, gather }: Pick<Follower, 'cursor' | 'gather'> & { group: Group },
  signal?: AbortSignal,
): Promise<LogPage | undefined> {
  const reads = readsOf(client, taskQueue);
  const left = new AbortController();
  const leave = (): void => left.abort();
  signal?.throwIfAborted();
  signal?.addEventListener('abort', leave);
  reads.followers += 1;
  return new Promise<LogPage | undefined>((resolve, reject) => {
    left.signal.addEventListener('abort', () => reject(signal?.reason));
    reads.add({ cursor, gather, resolve, reject, left: left.signal }, group);
  }).finally(() => {
    reads.followers -= 1;
    signal?.removeEventListener('abort', leave);
  });
}
