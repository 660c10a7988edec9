import { setTimeout as sleep } from 'node:timers/promises';
import { outwait } from '../../chaos/outwait.mjs';
import { inForce, sum } from './service.mjs';
import { priceRound, requestOf } from './workload.mjs';

/** Open tasks count as stuck once none has ended for this long. */
const patience = 90_000;
/** With more open tasks than this, the next start waits. Otherwise work would pile up faster than it is done. */
const maxOpen = 60;

/** Starts the tasks, and acts as the person and the operator, who both go by the service's record. */
export class Tasks {
  /** The tasks that have started. Each gets its `result`, or an `error` of the run's own calls. */
  runs = [];
  counts = { resolvedByPerson: 0, settledByOperator: 0 };
  #open = new Set();
  #asked = new Set();

  constructor({ cluster, service, workload, control }) {
    Object.assign(this, { client: cluster.client, signal: cluster.broken, service, workload, control });
    service.onWaiting = (wait) => {
      const run = this.runs.find(({ id }) => id === wait.rootTaskId);
      this.#resolve(wait).catch((error) => Object.assign(run, { error }));
    };
  }

  /** Starts them together, so that they meet. */
  startUpTo(count) {
    const { tasks, invoices } = this.workload;
    for (const task of tasks.slice(this.runs.length, count)) {
      priceRound(invoices, task.invoice.round, sum(inForce(this.service.record)));
      const run = { ...task };
      this.runs.push(run);
      this.#open.add(run);
      this.#seeThrough(run)
        .catch((error) => Object.assign(run, { error }))
        .finally(() => this.#open.delete(run));
    }
  }

  /** False where the tasks are stuck. */
  async waitForRoom(open = maxOpen) {
    let [fewest, since] = [this.#open.size, Date.now()];
    while (this.#open.size > open) {
      if (this.#open.size < fewest) [fewest, since] = [this.#open.size, Date.now()];
      if (Date.now() - since > patience) return false;
      await sleep(50, undefined, { signal: this.signal });
    }
    return true;
  }

  async #seeThrough(run) {
    const { client, signal } = this;
    const task = await outwait(() => client.start(requestOf(run, this.service.url)), signal);
    run.result = await outwait(() => task.result({ signal, onWarning() {} }), signal);
    // The control reserves nothing, so it needs no operator.
    if (this.control) return;
    // Only what the result owns up to is settled. Any other doubt stays in the store, for the check to find.
    for (const { requestId, status } of run.result.effects)
      if (status === 'unknown' || status === 'undo_failed') await this.#settle(run.id, requestId);
  }

  async #settle(taskId, requestId) {
    // The write or its undo may still be on its way.
    for (const attempt of this.service.attempts.filter((each) => each.taskId === taskId))
      await this.service.finalOutcome(attempt.requestId);
    const outcome = inForce(this.service.record).some((each) => each.requestId === requestId) ? 'happened' : 'absent';
    for (;;) {
      try {
        await this.client.settle(requestId, { outcome, by: 'operator' });
        break;
      } catch (error) {
        if (!/may still be running/.test(error.message)) throw error;
        await sleep(250, undefined, { signal: this.signal });
      }
    }
    this.counts.settledByOperator += 1;
  }

  /** `onWaiting` may announce a request more than once. */
  async #resolve({ id, rootTaskId, requestId, settlesAt }) {
    if (this.#asked.has(`${rootTaskId} ${id}`)) return;
    this.#asked.add(`${rootTaskId} ${id}`);
    if (settlesAt) await sleep(Math.max(Date.parse(settlesAt) - Date.now(), 0) + 5, undefined, { signal: this.signal });
    const resolution = await this.service.finalOutcome(requestId);
    const resolve = () =>
      this.client
        .task(rootTaskId)
        .resolve(id, resolution)
        .catch((error) => {
          // An earlier try got through.
          if (!['unknown_request', 'task_ended'].includes(error.code)) throw error;
        });
    await outwait(resolve, this.signal);
    this.counts.resolvedByPerson += 1;
  }
}
