// The one follower of a task. It reads the log as that grows, and looks at Temporal only for what no log can say.
import { setTimeout as sleep } from 'node:timers/promises';
import { type LogCursor, type LogPage, readValue } from '../../core/contracts/record.js';
import type { StreamPart } from '../../core/conversation.js';
import type { TaskEvent } from '../../core/events.js';
import { TaskFold } from '../../core/task-fold.js';
import type { FoundTask, Records } from '../reads/records.js';
import { nextSharedPage } from '../reads/shared-reads.js';
import { isOpen } from '../temporal/describe.js';
import { retryWhileServerDown } from '../temporal/outages.js';
import { afterWorkflowTasks, completeStatus } from './status.js';
import type { WatchedPart } from './task.js';

/** The next parts of the log. With none, the task has just been looked at. */
interface Update {
  parts: StreamPart[];
  found: FoundTask;
  /** The log has more, which comes at once. */
  more?: boolean;
}

/** Each follower describes its task this often, since a terminated workflow logs nothing. A crowd does so more rarely. */
const lookInterval = { shortest: 1_000, perFollower: 60 };

let followers = 0;

function nextLook(): number {
  const interval = Math.max(lookInterval.shortest, followers * lookInterval.perFollower);
  // Apart, so that followers which began together don't look together.
  return Date.now() + interval * (1 - Math.random() / 4);
}

async function* followLog(
  records: Records,
  id: string,
  start: Pick<LogCursor, 'after' | 'text'>,
  signal?: AbortSignal,
): AsyncGenerator<Update> {
  const look = (): Promise<FoundTask> => retryWhileServerDown(() => records.find(id), signal);
  let found = await look();
  const { key } = found.ref;
  let log = new LogReader(records, { ...found.ref, ...start }, signal);
  followers += 1;
  try {
    for (let [lookAt, closing] = [nextLook(), 2]; found.run && isOpen(found.run); ) {
      const { parts = [], more, ended } = (await log.next(found, lookAt)) ?? {};
      if (parts.length > 0) yield { parts, found, more };
      if (more || (!ended && Date.now() < lookAt)) continue;
      // The workflow closes a moment after it has recorded its result, or later if it has an `onEnd`.
      if (ended) await sleep(Math.min(closing, lookInterval.shortest), undefined, { signal });
      closing = ended ? 2 * closing : 2;
      [found, lookAt] = [await look(), nextLook()];
      yield { parts: [], found };
    }
    // The run that was followed may have turned out to be a repeat, which logs nothing.
    if (key !== undefined && found.ref.key !== key) {
      log.stop();
      log = new LogReader(records, { ...found.ref, ...start }, signal);
    }
    for await (const { parts, more } of log.rest(found)) yield { parts, found, more };
  } finally {
    followers -= 1;
    log.stop();
  }
}

/** The log after a position, and with `text` the pieces of the answer among it, until the task ends. */
export async function* streamTask(
  records: Records,
  id: string,
  { after = 0, text, signal }: { after?: number; text: boolean; signal?: AbortSignal },
): AsyncGenerator<StreamPart> {
  for await (const { parts } of followLog(records, id, { after, text }, signal)) yield* parts;
}

/** The log from its start, and the open task's status whenever that has changed and the reader has seen all before it. */
export async function* watchTask(
  records: Records,
  id: string,
  { signal, ...wanted }: { text: boolean; signal?: AbortSignal },
): AsyncGenerator<WatchedPart> {
  const fold = new TaskFold(id);
  const asked = new Set<string>();
  let [shown, isStale, isDue, dueAt] = ['', false, false, 0];
  let latest: FoundTask | undefined;
  for await (const { parts, found, more } of followLog(records, id, { after: 0, ...wanted }, signal)) {
    for (const part of parts) {
      if ('at' in part) {
        fold.add(await withSteps(records, found, part));
        if (part.type === 'waiting' || part.type === 'wait_relayed') asked.add(part.data.id);
        isStale ||= part.type.startsWith('wait');
        isDue = true;
      }
      yield part;
    }
    // The first status shows what was acknowledged before it, as `status()` does.
    latest ??= await retryWhileServerDown(() => afterWorkflowTasks(records, found), signal);
    if (parts.length === 0) latest = found;
    // A long plan's status is costly, so the slower it is to make, the less often it is made.
    if (more || (parts.length > 0 && !isStale && !(isDue && Date.now() >= dueAt))) continue;
    if (isStale && parts.length > 0) latest = await retryWhileServerDown(() => records.find(id), signal);
    const { run } = latest;
    if (!run || !isOpen(run)) continue;
    const began = Date.now();
    const logged = { status: fold.status(), serial: fold.serial };
    const whole = await retryWhileServerDown(() => completeStatus(records, run, logged), signal);
    const status = { ...whole, waitingFor: whole.waitingFor.filter((wait) => asked.has(wait.id)) };
    const text = JSON.stringify(status);
    [isStale, isDue, dueAt] = [false, false, Date.now() + 10 * (Date.now() - began)];
    if (text !== shown) yield { type: 'status', status };
    shown = text;
  }
}

async function withSteps(records: Records, found: FoundTask, event: TaskEvent): Promise<TaskEvent> {
  if (event.type !== 'graph' || !event.data.stepsRef) return event;
  const steps = await readValue(await records.of(found), found.ref, event.data.stepsRef);
  return { ...event, data: Object.assign({ ...event.data }, { steps }) };
}

// Keeps one read of a task's log under way. It outlasts stores, workers and servers that are down.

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

class LogReader {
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
