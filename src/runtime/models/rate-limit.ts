// How many requests a worker may send to one model at once. No provider states that, so it is learned from refusals:
// the limit falls to the requests that are still under way, stays there for a while, and then grows until the next.
import { randomUUID } from 'node:crypto';
import type { Throttled } from '../../platform/model/failure.js';
import { loadsOfOthers, type ModelLoad, saveLoad } from '../../platform/store/fleet/model-loads.js';
import type { Store } from '../../platform/store/store.js';

/** After this one request is sent whatever the provider said, since its owner may have had the limit raised. */
const maxPause = 60_000;
const maxHold = 15_000;
const shareInterval = { waiting: 1_000, serving: 5_000 };
const maxLoadAge = 2_500;

/** With jitter, so that those who failed together don't come back together. */
export function backoff(failures: number): number {
  return Math.round(Math.min(1_000 * 2 ** (failures - 1), 30_000) * (1 + Math.random() / 4));
}

export interface SentRequest {
  sentAt: number;
  number: number;
}

export class ModelLimit {
  /** The requests under way, oldest first. */
  readonly running = new Set<SentRequest>();
  /** When the provider was last seen to serve any worker. */
  servedAt = 0;
  /** The time of each refusal since then. Requests that were under way together count as one. */
  refusals: number[] = [];
  /** When the provider, which serves nobody, has said that it will again. */
  reopensAt = 0;
  private sent = 0;
  private lastRefused = -1;
  private floor = 0;
  private growsAt = Number.NEGATIVE_INFINITY;
  /** A request that has lasted this long would have been refused by now. */
  private trialTime = 250;
  private others: ModelLoad[] = [];
  private readAt = 0;
  private sharedAt = 0;
  private isSharing = false;
  private readonly worker = randomUUID();

  constructor(
    private readonly store: Store,
    private readonly model: string,
  ) {}

  get hasRoom(): boolean {
    const growingFor = Date.now() - this.growsAt;
    return this.running.size < this.floor + (growingFor < 0 ? 0 : 2 ** Math.floor(growingFor / this.trialTime));
  }

  start(): SentRequest {
    const request = { sentAt: Date.now(), number: ++this.sent };
    this.running.add(request);
    return request;
  }

  served(at = Date.now()): void {
    this.servedAt = Math.max(this.servedAt, at);
    this.refusals = this.refusals.filter((refusal) => refusal > at);
    if (this.refusals.length === 0) this.reopensAt = 0;
  }

  /** Returns how long the refused request must wait. `busyFor` is how long requests have had to wait. */
  refused({ retryAfter }: Throttled, { sentAt, number }: SentRequest, busyFor: number): number {
    const now = Date.now();
    this.trialTime = Math.max(250, 2 * (now - sentAt));
    if (!this.isServing() && sentAt >= (this.refusals.at(-1) ?? 0))
      this.refusals = [...this.refusals.slice(-1_000), now];
    const delay = retryAfter ?? backoff(Math.max(this.refusals.length, 1));
    // An overloaded provider sheds requests at random, and one such refusal says nothing of a limit.
    const isStray = retryAfter === undefined && Math.abs(number - this.lastRefused) > 1 && this.running.size > 0;
    this.lastRefused = number;
    if (isStray) return delay;
    this.floor = this.running.size;
    if (this.floor === 0) {
      this.reopensAt = now + delay;
      this.growsAt = now + Math.min(delay, maxPause);
      this.sharedAt = 0;
    } else if (now >= this.growsAt) {
      // Each try at a higher limit costs a refusal, so a limit that has held for long is tried ever more rarely.
      this.growsAt = now + Math.min(delay + Math.max(1_000, busyFor / 10), maxHold);
    }
    return delay;
  }

  /** For a worker that has had no use for the model: it keeps the pause that another was told of. */
  async catchUp(): Promise<void> {
    if (Date.now() - this.readAt < shareInterval.waiting) return;
    await this.readOthers().catch(() => {});
    const pauses = this.others.filter(({ at }) => at >= this.servedAt).map(({ paused_until }) => paused_until);
    // One that is paused itself keeps its own time, or it might never get to try.
    if (Date.now() >= this.growsAt && Math.max(...pauses) > Date.now())
      [this.floor, this.growsAt] = [0, Math.max(...pauses)];
  }

  /** Tells the other workers, and makes way for theirs, when that is due. `priority` is that of the first who waits. */
  async share(priority: number | undefined): Promise<void> {
    const now = Date.now();
    this.isServing();
    const interval = priority === undefined ? shareInterval.serving : shareInterval.waiting;
    const hasNews = priority !== undefined || this.servedAt > this.sharedAt || this.refusals.length > 0;
    if (this.isSharing || !hasNews || now - this.sharedAt < interval) return;
    [this.isSharing, this.sharedAt] = [true, now];
    try {
      await saveLoad(this.store.db, {
        model: this.model,
        worker: this.worker,
        at: now,
        running: this.running.size,
        priority: priority ?? null,
        served_at: this.servedAt,
        paused_until: this.floor === 0 ? Math.max(Math.round(this.growsAt), 0) : 0,
      });
      if (priority === undefined) return;
      await this.readOthers();
      this.makeWay(priority);
    } catch {
      // Without the store, each worker goes by its own refusals.
    } finally {
      this.isSharing = false;
    }
  }

  /** A worker refills its places at once, so another would never get one. It gives up a part of its lead instead. */
  private makeWay(own: number): void {
    const [now, { size }] = [Date.now(), this.running];
    const others = this.others.filter(({ at }) => now - at < maxLoadAge);
    const debts = others.map(({ priority, running }) => {
      if (priority === null) return 0;
      if (priority === own) return Math.trunc((size - running + Math.sign(size - running)) / 4);
      return priority < own ? Math.ceil(size / 4) : -running;
    });
    const owed = Math.max(0, ...debts);
    if (owed > 0) [this.floor, this.growsAt] = [size - owed, now + maxLoadAge];
    else if (size > 0 && debts.some((debt) => debt < 0)) this.growsAt = Math.min(this.growsAt, now);
  }

  private async readOthers(): Promise<void> {
    this.readAt = Date.now();
    this.others = await loadsOfOthers(this.store.db, this.model, this.worker);
    for (const { served_at } of this.others) this.served(served_at);
  }

  /** A reply can take minutes, and counts from when it is clear that it wasn't refused. */
  private isServing(): boolean {
    const [oldest] = this.running;
    if (!oldest || Date.now() - oldest.sentAt < Math.max(2_000, this.trialTime)) return false;
    this.served();
    return true;
  }
}
