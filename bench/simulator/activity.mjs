// An ordinary activity as the server sees it: its attempts, its heartbeats and its cancellation.
import { ActivityFailure, CancelledFailure, TimeoutFailure } from '@temporalio/common';
import { activityType } from '../../dist/core/contracts/activities.js';
import { defaultLiveness } from '../../dist/core/limits.js';
import { pendingState } from '../../dist/runtime/current-run.js';
import { activityDefaults, failureEvent } from '../../dist/workflows/activities.js';
import { after, cancel, random } from './clock.mjs';

export function eventOf({ id, local, name }, { result, error }) {
  if (error)
    return failureEvent(id, local ? error : new ActivityFailure('Activity task failed', name, id, 0, '', error));
  // Only a machine's activities say when they ended.
  return id.includes('#') ? { type: 'result', id, ...result } : { type: 'result', id, result };
}

export const cancelled = { error: new CancelledFailure('Activity cancelled') };

export class Activity {
  attempt = 1;
  /** The attempt that a worker has been given, if any. */
  started;
  scheduledAt = Date.now();
  #world;
  #execution;
  #order;
  #timer;
  #isCancelled = false;

  constructor(world, execution, order) {
    this.#world = world;
    this.#execution = execution;
    this.#order = order;
    this.type = activityType(order.name);
    this.#schedule(0);
  }

  get state() {
    if (!this.started) return pendingState.scheduled;
    return this.#isCancelled ? pendingState.cancelRequested : pendingState.started;
  }

  /** A worker hears of it with its next heartbeat. */
  cancel() {
    this.#isCancelled = true;
    if (!this.started) this.#end(cancelled);
  }

  /** Its workflow has closed. */
  drop() {
    cancel(this.#timer);
    this.started = undefined;
  }

  #schedule(delay) {
    this.scheduledAt = Date.now() + delay;
    this.#timer = after(delay + this.#world.latency(4), () => this.#dispatch());
  }

  #dispatch() {
    const world = this.#world;
    const worker = world.pickWorker();
    if (!worker) {
      this.#timer = after(random.between(50, 500), () => this.#dispatch());
      return;
    }
    const started = { heardAt: Date.now(), worker };
    this.started = started;
    this.#watch();
    const isLost = () => {
      if (!world.suffers('lostReplies')) return false;
      started.missedAt = Date.now() + random.between(2_000, 5_000);
      return true;
    };
    if (isLost()) return;
    const onHeartbeat = () => {
      started.heardAt = Date.now();
      if (this.started !== started) running.cancel('NOT_FOUND');
      else if (this.#isCancelled) running.cancel('CANCELLED');
    };
    const running = worker.start(this.#order, { execution: this.#execution, attempt: this.attempt, onHeartbeat });
    running.outcome.then((outcome) => {
      if (!isLost()) after(world.latency(3), () => this.started === started && this.#take(outcome));
    });
  }

  /** Stands in for the leases too: a worker takes back what a dead or frozen one has, and what a broken connection lost. */
  #watch() {
    const { heardAt, worker, missedAt } = this.started;
    const isTakenOver = worker.silence > defaultLiveness || Date.now() > missedAt;
    if (!isTakenOver && Date.now() < heardAt + this.#order.heartbeatTimeout)
      this.#timer = after(500, () => this.#watch());
    else {
      this.#world.count(isTakenOver ? 'take-overs' : 'heartbeat timeouts');
      this.#take({ error: new TimeoutFailure('activity Heartbeat timeout', undefined, 'HEARTBEAT') });
    }
  }

  #take(outcome) {
    const { error } = outcome;
    if (!error || error.nonRetryable || this.#isCancelled || this.attempt >= this.#order.maximumAttempts)
      return this.#end(outcome);
    const { initialInterval, maximumInterval } = activityDefaults.retry;
    this.drop();
    this.#world.count('activity retries');
    this.#schedule(error.nextRetryDelay || Math.min(initialInterval * 2 ** (this.attempt - 1), maximumInterval));
    this.attempt += 1;
  }

  #end(outcome) {
    this.drop();
    this.#execution.activities.delete(this.#order.id);
    this.#execution.add(eventOf(this.#order, outcome), 'activity');
  }
}
