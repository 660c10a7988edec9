// Any worker may add to a log, so followers learn of it from the store. All followers in a process share one poll.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Kysely } from 'kysely';
import { isPostgres } from '../database/dialect.js';
import type { Database } from '../schema.js';

/** The poll slows down while no followed log grows. */
const intervals = { shortest: 5, longest: 20 };
const calmAfter = 2_000;
/** In Postgres a row can become visible after a later one of another log, so now and then every log is looked at. */
const sweepInterval = 1_000;
const rootsPerQuery = 1_000;

/** In place of a root task, for a follower of the whole store. */
export const everyLog = '*';

interface Watch {
  /** The latest position that the follower has seen, by root task. */
  seen: Map<string, number>;
  wake(): void;
}

export class LogWatcher {
  private readonly watches = new Map<string, Set<Watch>>();
  /** Logs that may have grown between a follower's own look and the start of its watch. */
  private readonly unchecked = new Set<string>();
  private isPolling = false;
  private activeAt = 0;

  constructor(private readonly db: Kysely<Database>) {}

  /** The position of the latest row of each log that has one. */
  async latest(roots: string[]): Promise<Map<string, number>> {
    const latest = new Map<string, number>();
    for (let start = 0; start < roots.length; start += rootsPerQuery) {
      const rows = await this.db
        .selectFrom('tasks')
        .select(({ selectFrom }) => [
          'key',
          selectFrom('events')
            .select(({ fn }) => fn.max('position').as('position'))
            .whereRef('events.root', '=', 'tasks.key')
            .as('position'),
        ])
        .where('key', 'in', roots.slice(start, start + rootsPerQuery))
        .execute();
      for (const { key, position } of rows) if (position !== null) latest.set(key, position);
    }
    return latest;
  }

  /** Resolves when one of the logs has a row after what was seen, at the time `until`, or when the signal fires. */
  waitForNews(seen: Watch['seen'], until: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      if (signal.aborted) return resolve();
      const wake = (): void => {
        for (const root of seen.keys()) {
          const others = this.watches.get(root);
          if (others?.delete(watch) && others.size === 0) this.watches.delete(root);
        }
        clearTimeout(timer);
        signal.removeEventListener('abort', wake);
        resolve();
      };
      const watch = { seen, wake };
      const timer = setTimeout(wake, until - Date.now());
      signal.addEventListener('abort', wake);
      for (const root of seen.keys()) {
        this.watches.set(root, (this.watches.get(root) ?? new Set<Watch>()).add(watch));
        this.unchecked.add(root);
      }
      if (!this.isPolling) void this.poll();
    });
  }

  private async poll(): Promise<void> {
    this.isPolling = true;
    this.activeAt = Date.now();
    let cursor: number | undefined;
    for (let sweptAt = Date.now(); this.watches.size > 0; ) {
      const isSweep = isPostgres(this.db) && Date.now() - sweptAt > sweepInterval;
      if (isSweep) sweptAt = Date.now();
      if (isSweep) for (const watch of this.watches.get(everyLog) ?? []) watch.wake();
      try {
        cursor = await this.look(cursor, [...(isSweep ? this.watches : this.unchecked).keys()]);
      } catch {
        // The followers read for themselves, and report what is wrong with the store.
        for (const watches of this.watches.values()) for (const watch of watches) watch.wake();
      }
      await sleep(Date.now() - this.activeAt < calmAfter ? intervals.shortest : intervals.longest, undefined, {
        ref: false,
      });
    }
    this.isPolling = false;
  }

  /** Wakes the followers of the logs that have grown, and returns the latest position of all. */
  private async look(cursor: number | undefined, unchecked: string[]): Promise<number> {
    this.unchecked.clear();
    const events = this.db.selectFrom('events');
    const added = await (cursor === undefined
      ? events.select(['root', 'position']).orderBy('position', 'desc').limit(1)
      : events.select(['root', 'position']).where('position', '>', cursor).orderBy('position')
    ).execute();
    const news = [...added.map(({ root, position }) => [root, position] as const), ...(await this.latest(unchecked))];
    const latest = added.at(-1)?.position ?? cursor ?? 0;
    for (const [root, position] of [...news, [everyLog, latest] as const]) {
      for (const watch of this.watches.get(root) ?? []) {
        if (position <= (watch.seen.get(root) ?? 0)) continue;
        this.activeAt = Date.now();
        watch.wake();
      }
    }
    return latest;
  }
}
