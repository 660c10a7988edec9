// Keeps one read of a task's log under way. It outlasts stores, workers and servers that are down.
import { setTimeout as sleep } from 'node:timers/promises';
import type { LogCursor, LogPage } from '../core/contracts/record.js';
import { retryWhileServerDown } from './outages.js';
import type { FoundTask, Records } from './records.js';
import { nextSharedPage } from './shared-reads.js';

/** A page that a worker reads is billed, so the longer a log keeps growing, the more a page gathers. */
const gathering = { first: 200, longest: 3_000, quietAfter: 5_000 };
const directWait = 60_000;
const retryDelay = 500;
/** A worker's read that stays silent through this many looks at a workflow that has moved may have died with it. */
const looksBeforeLost = 4;

interface PendingRead {
  page: Promise<LogPage | undefined>;
  stop: AbortController;
  place: string;
  looks: number;
}

export class LogReader {
  private pending?: PendingRead;
  private gather = gathering.first;
  private lastPage?: { at: number; ended?: boolean; hasNews: boolean };

  constructor(
    private readonly records: Records,
    private cursor: LogCursor,
    private readonly signal?: AbortSignal,
  ) {}

  /** For an open task. Nothing where the time `until` comes first, and the read then goes on. */
  async next(found: FoundTask, until: number): Promise<LogPage | undefined> {
    const place = `${found.run?.runId} ${found.run?.historyLength}`;
    if (this.pending && this.pending.place !== place && ++this.pending.looks > looksBeforeLost) this.stop();
    this.pending ??= this.begin(found, place);
    const { pending } = this;
    let timer: NodeJS.Timeout | undefined;
    const timeUp = new Promise<'late'>((resolve) => {
      timer = setTimeout(resolve, until - Date.now(), 'late');
    });
    const page = await Promise.race([pending.page, timeUp]).finally(() => clearTimeout(timer));
    if (page === 'late') return undefined;
    this.pending = undefined;
    return this.take(page);
  }

  /** What is left of the log of a task that has ended. */
  async *rest(found: FoundTask): AsyncGenerator<LogPage> {
    this.stop();
    const read = await this.records.of(found);
    if (this.lastPage?.ended && !read.isDirect) return;
    for (let more: boolean | undefined = true; more; ) {
      const request = (): Promise<LogPage[]> => read('followLogs', { cursors: [this.cursor], waitFor: 0 }, this.signal);
      const page = this.take((await retryWhileServerDown(request, this.signal))[0]);
      if (page) yield page;
      more = page?.more;
    }
  }

  stop(): void {
    this.pending?.stop.abort();
    this.pending = undefined;
  }

  private begin(found: FoundTask, place: string): PendingRead {
    const stop = new AbortController();
    const abort = (): void => stop.abort(this.signal?.reason);
    this.signal?.throwIfAborted();
    this.signal?.addEventListener('abort', abort);
    const page = retryWhileServerDown(() => this.read(found, stop.signal), stop.signal)
      .catch(async (error) => {
        if (stop.signal.aborted || !(await this.records.isUnreachable(error))) throw error;
        return sleep(retryDelay, undefined, { signal: stop.signal });
      })
      .finally(() => this.signal?.removeEventListener('abort', abort));
    // Nobody awaits a read that has been stopped.
    page.catch(() => {});
    return { page, stop, place, looks: 0 };
  }

  private async read(found: FoundTask, signal: AbortSignal): Promise<LogPage | undefined> {
    const { records, cursor, lastPage } = this;
    const read = await records.of(found);
    if (read.isDirect) return (await read('followLogs', { cursors: [cursor], waitFor: directWait }, signal))[0];
    if (lastPage?.ended && Date.now() - lastPage.at < gathering.longest) return { index: 0, parts: [], ended: true };
    const group = !lastPage ? 'joining' : lastPage.hasNews ? 'busy' : 'quiet';
    return nextSharedPage(records.temporal, found.taskQueue, { cursor, group, gather: this.gather }, signal);
  }

  private take(page: LogPage | undefined): LogPage | undefined {
    const { parts = [], ended } = page ?? {};
    const hasText = this.cursor.hasText || parts.some(({ type }) => type === 'text');
    const wasQuiet = Date.now() - (this.lastPage?.at ?? Date.now()) > gathering.quietAfter;
    this.cursor = { ...this.cursor, after: parts.at(-1)?.position ?? this.cursor.after, hasText };
    this.gather = wasQuiet || !page ? gathering.first : Math.min(2 * this.gather, gathering.longest);
    if (!ended || !this.lastPage?.ended || parts.length > 0)
      this.lastPage = { at: Date.now(), ended, hasNews: parts.length > 0 };
    return page;
  }
}
