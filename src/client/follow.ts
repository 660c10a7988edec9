// Each read of a log is a short workflow, so all followers of one client and queue share their reads.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { LogCursor, LogPage } from '../core/contracts/conversation.js';
import type { StreamPart } from '../core/conversation.js';
import { livenessSetting } from '../server/settings.js';
import { describeTask, isOpen } from './describe.js';
import { retryWhileServerDown } from './outages.js';
import { isUnanswered, readViaWorker } from './workers.js';

interface Follower {
  cursor: LogCursor;
  /** Gets nothing where the read's time ran out. */
  resolve(page?: LogPage): void;
  reject(error: unknown): void;
  left: AbortSignal;
}

const maxFollowersInRead = 1_000;
/** With more followers than this, reads last longer, and a terminated task is noticed later. */
const crowd = 20;

/**
 * Quiet followers are read apart from busy ones, whose reads end with each piece. A follower waits `gather` milliseconds
 * for others to join its read, and until `apart` have passed since its group's last one.
 */
const groups = { joining: { gather: 0, apart: 300 }, busy: { gather: 0, apart: 0 }, quiet: { gather: 30, apart: 100 } };
type Group = keyof typeof groups;

class SharedReads {
  followers = 0;
  private readonly waiting: Record<Group, Follower[]> = { joining: [], busy: [], quiet: [] };
  private readonly lastReadAt: Record<Group, number> = { joining: 0, busy: 0, quiet: 0 };
  private readonly liveness = livenessSetting();

  constructor(
    private readonly client: Client,
    private readonly taskQueue: string,
  ) {}

  add(follower: Follower, group: Group): void {
    const waiting = this.waiting[group];
    if (follower.left.aborted || waiting.push(follower) > 1) return;
    const { gather, apart } = groups[group];
    const start = (): void => {
      this.lastReadAt[group] = Date.now();
      while (waiting.length > 0) void this.read(waiting.splice(0, maxFollowersInRead));
    };
    setTimeout(start, Math.max(gather, this.followers > 1 ? this.lastReadAt[group] + apart - Date.now() : 0));
  }

  private async read(followers: Follower[]): Promise<void> {
    const unwanted = new AbortController();
    const check = (): void => void (followers.every(({ left }) => left.aborted) && unwanted.abort());
    for (const { left } of followers) left.addEventListener('abort', check);
    check();
    // Reads end at round times, so that those which ran apart come back together and go on as one.
    const period = this.followers > crowd ? 60_000 : 10_000;
    const input = {
      cursors: followers.map(({ cursor }) => cursor),
      waitFor: period - (Date.now() % period),
      liveness: this.liveness,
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

function nextPage(
  reads: SharedReads,
  cursor: LogCursor,
  group: Group,
  signal?: AbortSignal,
): Promise<LogPage | undefined> {
  const left = new AbortController();
  const leave = (): void => left.abort();
  signal?.throwIfAborted();
  signal?.addEventListener('abort', leave);
  reads.followers += 1;
  return new Promise<LogPage | undefined>((resolve, reject) => {
    left.signal.addEventListener('abort', () => reject(signal?.reason));
    reads.add({ cursor, resolve, reject, left: left.signal }, group);
  }).finally(() => {
    reads.followers -= 1;
    signal?.removeEventListener('abort', leave);
  });
}

/** A task's log from a position on, until the task has ended. It outlasts workers and servers that are down. */
export async function* followTask(client: Client, start: LogCursor, signal?: AbortSignal): AsyncGenerator<StreamPart> {
  const describe = () => retryWhileServerDown(() => describeTask(client, start.taskId), signal);
  const first = await describe();
  const reads = readsOf(client, first.taskQueue);
  let open = isOpen(first);
  let group: Group = 'joining';
  for (let { after } = start; ; ) {
    const cursor = { ...start, after };
    const reading: () => Promise<LogPage | undefined> = open
      ? () => nextPage(reads, cursor, group, signal)
      : async () =>
          (await readViaWorker(client, first.taskQueue, 'followLogs', { cursors: [cursor], waitFor: 0 }, signal))[0];
    const page = await retryWhileServerDown(reading, signal).catch((error) => {
      // While the task is open, keep trying until a worker is back.
      if (open && isUnanswered(error)) return undefined;
      throw error;
    });
    const { parts = [], ended = false } = page ?? {};
    yield* parts;
    after = parts.at(-1)?.position ?? after;
    group = page ? 'busy' : 'quiet';
    if (parts.length > 0) continue;
    if (!open) return;
    // A task that was terminated never records its ending, and one that was reset goes on after it.
    open = isOpen(await describe());
    if (ended && !open) return;
    if (ended) await sleep(50, undefined, { signal });
  }
}
