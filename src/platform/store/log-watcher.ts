// Any worker may add to a log, so followers learn of it from the store. All followers in a process share one poll.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Kysely } from 'kysely';
import type { Database } from './schema.js';

const pollInterval = 20;
/** In Postgres a row can become visible after a later one of another log, so now and then every log is looked at. */
const pollsBetweenSweeps = 50;
const rootsPerQuery = 1_000;

interface Watch {
  /** The latest position that the follower has seen, by root task. */
  seen: Map<string, number>;
  wake(): void;
}

export class LogWatcher {
  private readonly watches = new Set<Watch>();
  private isPolling = false;

  constructor(private readonly db: Kysely<Database>) {}

  /** The position of the latest row of each log that has one. */
  async latest(roots: string[]): Promise<Map<string, number>> {
    const latest = new Map<string, number>();
    for (let start = 0; start < roots.length; start += rootsPerQuery) {
      const rows = this.positions().where('root', 'in', roots.slice(start, start + rootsPerQuery));
      for (const { root, position } of await rows.groupBy('root').execute()) latest.set(root, position);
    }
    return latest;
  }

  /** Resolves when one of the logs has a row after what was seen, or when the signal fires. */
  waitForNews(seen: Watch['seen'], signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        this.watches.delete(watch);
        signal.removeEventListener('abort', wake);
        resolve();
      };
      const watch = { seen, wake };
      if (signal.aborted) return resolve();
      signal.addEventListener('abort', wake);
      this.watches.add(watch);
      this.unchecked.push(...seen.keys());
      if (!this.isPolling) void this.poll();
    });
  }

  /** Logs that may have grown between a follower's own look and the start of its watch. */
  private unchecked: string[] = [];

  private async poll(): Promise<void> {
    this.isPolling = true;
    let cursor: number | undefined;
    for (let polls = 1; this.watches.size > 0; polls += 1) {
      try {
        const end = await this.db
          .selectFrom('events')
          .select(({ fn }) => fn.max('position').as('position'))
          .executeTakeFirst();
        const isSweep = cursor === undefined || polls % pollsBetweenSweeps === 0;
        const unchecked = this.unchecked.splice(0);
        const news = await this.latest(
          isSweep ? [...new Set([...this.watches].flatMap(({ seen }) => [...seen.keys()]))] : unchecked,
        );
        if (cursor !== undefined && (end?.position ?? 0) > cursor) {
          const added = this.db.selectFrom('events').select(['root', 'position']).where('position', '>', cursor);
          for (const { root, position } of await added.orderBy('position').execute()) news.set(root, position);
        }
        cursor = end?.position ?? 0;
        this.wake(news);
      } catch {
        // The followers read for themselves, and report what is wrong with the store.
        for (const watch of this.watches) watch.wake();
      }
      await sleep(pollInterval, undefined, { ref: false });
    }
    this.isPolling = false;
  }

  private wake(news: Map<string, number>): void {
    for (const watch of news.size > 0 ? this.watches : []) {
      if ([...news].some(([root, position]) => position > (watch.seen.get(root) ?? Number.POSITIVE_INFINITY)))
        watch.wake();
    }
  }

  private positions() {
    return this.db.selectFrom('events').select(({ fn }) => ['root', fn.max('position').as('position')]);
  }
}
