// An ordinary activity as the server sees it: its attempts, its heartbeats and its cancellation.
import { ActivityFailure, CancelledFailure, TimeoutFailure } from '@temporalio/common';
import { activityType } from '../../dist/core/contracts/activities.js';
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
    const started = { heardAt: Date.now() };
    this.started = started;
    this.#watch();
    if (world.suffers('lostReplies')) return;
    const onHeartbeat = () => {
      started.heardAt = Date.now();
      if (this.started !== started) running.cancel('NOT_FOUND');
      else if (this.#isCancelled) running.cancel('CANCELLED');
    };
    const running = worker.start(this.#order, { execution: this.#execution, attempt: this.attempt, onHeartbeat });
    running.outcome.then((outcome) => {
      if (!world.suffers('lostReplies')) after(world.latency(3), () => this.started === started && this.#take(outcome));
    });
  }

  #watch() {
    const left = this.started.heardAt + this.#order.heartbeatTimeout - Date.now();
    if (left > 0) this.#timer = after(left, () => this.#watch());
    else {
      this.#world.count('heartbeat timeouts');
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
