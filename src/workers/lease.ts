// A worker's lease says that it is alive, and which activities it runs. This is the event loop's side of the thread.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { MessageChannel, type MessagePort, Worker as Thread } from 'node:worker_threads';
import { messageOf } from '../core/errors.js';
import type { HeldActivity, LeasePlace } from '../platform/store/fleet/leases.js';
import type { ActivityHolder } from '../runtime/current-run.js';
import type { JudgedLease, Note, Report, Request, ThreadData } from './lease-thread.js';

const tick = 200;
/** Well below the time after which the thread calls the event loop blocked. */
const stall = 1_000;
const timeToCatchUp = 5_000;
const timeToAnswer = 3_000;
const warnAfter = 30_000;

export function newLeaseId(): string {
  return randomBytes(6).toString('hex');
}

export class WorkerLease implements ActivityHolder {
  /** All leases of the store, as last seen. They may lack their activities. */
  leases: JudgedLease[] = [];
  /** Called whenever they have been read. */
  onRenewal?: () => void;
  private readonly thread: Thread;
  private readonly notes: MessagePort;
  private readonly timer: NodeJS.Timeout;
  private readonly interval: number;
  private readonly questions = new Map<number, (leases?: JudgedLease[]) => void>();
  private asked = 0;
  private tickedAt = performance.now();
  private renewedAt = performance.now();
  private stalledAt = Number.NEGATIVE_INFINITY;
  private hasWarned = false;

  constructor(
    place: LeasePlace,
    readonly own: ThreadData['own'],
  ) {
    const { port1, port2: notes } = new MessageChannel();
    this.notes = port1;
    this.interval = Math.min(own.liveness / 10, 1_000);
    const workerData: ThreadData = { place, own, host: hostname(), interval: this.interval, notes };
    // Without the process's flags, whose loaders and agents would start a second time.
    const options = { workerData, transferList: [notes], execArgv: [] };
    this.thread = new Thread(new URL('../../dist/workers/lease-thread.js', import.meta.url), options);
    this.thread.on('message', (report) => this.take(report)).on('error', (error) => this.warn(messageOf(error)));
    this.thread.unref();
    this.timer = setInterval(() => {
      if (performance.now() - this.tickedAt > stall) this.distrustArrivals();
      this.tickedAt = performance.now();
      this.note('awake');
    }, tick).unref();
  }

  get hasStalled(): boolean {
    const now = performance.now();
    return now - this.tickedAt > stall || now - this.stalledAt < timeToCatchUp;
  }

  get isOverdue(): boolean {
    return performance.now() - this.renewedAt > this.interval + this.own.liveness / 4;
  }

  get hasStalledPeer(): boolean {
    return this.leases.some(({ state, death }) => state !== 'running' && !death);
  }

  distrustArrivals(): void {
    this.stalledAt = performance.now();
  }

  hold(activity: HeldActivity): void {
    this.note({ hold: activity });
  }

  drop(key: string): void {
    this.note({ drop: key });
  }

  async findElsewhere(key: string): Promise<HeldActivity[]> {
    const others = ((await this.renew()) ?? []).filter(({ id, death }) => id !== this.own.id && !death);
    return others.flatMap(({ activities }) => activities.filter((activity) => activity.key === key));
  }

  /** Renews the lease now, and gives all leases with their activities. Nothing where they can't be read. */
  renew(): Promise<JudgedLease[] | undefined> {
    const question = ++this.asked;
    return new Promise((resolve) => {
      const answer = (leases?: JudgedLease[]): void => {
        clearTimeout(timer);
        this.questions.delete(question);
        resolve(leases);
      };
      // After a blocked event loop the answer may be waiting, and timers would come before it.
      const timer = setTimeout(() => setImmediate(answer), timeToAnswer);
      this.questions.set(question, answer);
      this.request({ question });
    });
  }

  remove(id: string): void {
    this.request({ remove: id });
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    this.onRenewal = undefined;
    this.request('stop');
    this.thread.ref();
    await Promise.race([once(this.thread, 'exit').catch(() => {}), sleep(timeToAnswer, undefined, { ref: false })]);
    await this.thread.terminate();
  }

  private take(report: Report): void {
    const leases = 'leases' in report ? report.leases : undefined;
    for (const [question, answer] of this.questions) if (question <= report.question) answer(leases);
    if ('problem' in report) {
      if (performance.now() - this.renewedAt > warnAfter) this.warn(report.problem);
      return;
    }
    this.leases = report.leases;
    this.renewedAt = performance.now();
    this.hasWarned = false;
    this.onRenewal?.();
  }

  private warn(problem: string): void {
    const message = `The worker can't renew its lease, so it sends heartbeats and can't replace a dead worker quickly: ${problem}`;
    if (!this.hasWarned) process.emitWarning(message, { type: 'YnuoWarning', code: 'lease_failed' });
    this.hasWarned = true;
  }

  private note(note: Note): void {
    this.notes.postMessage(note);
  }

  private request(request: Request): void {
    this.thread.postMessage(request);
  }
}
