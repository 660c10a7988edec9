import { setTimeout as sleep } from 'node:timers/promises';

/** A task that is still open after this long counts as stuck. */
export const patience = 300_000;

export const stepId = (index) => `s${index}`;

function planOf({ actions }) {
  const steps = actions.map(({ tool, args, error }, index) => ({
    ...{ id: stepId(index), tool, args, onError: error ? 'continue' : 'stop' },
    requires: index > 0 ? [stepId(index - 1)] : [],
  }));
  return { steps };
}

/** Starts a workload's tasks, round after round if faults are left, and does what a person must to see them through. */
export class Tasks {
  /** One for each start: `{ id, task, shop, results, over, ended, error }`. */
  runs = [];
  /** What a person had to do. */
  interventions = [];

  constructor({ cluster, service, agent, db, tasks }) {
    Object.assign(this, { cluster, service, agent, db, tasks });
  }

  async startUpTo(count) {
    while (this.runs.length < count) await this.#startNext();
  }

  /** Fresh work for the next fault, unless that task is still at its last round. */
  async startAnother() {
    if (this.runs.at(-this.tasks.length)?.over !== false) await this.#startNext();
  }

  async keepOneOpen() {
    if (this.runs.every((run) => run.over)) await this.#startNext();
  }

  async keepOneWriting() {
    const writing = ({ task, shop, over }) =>
      !over && shop.executed.length < task.actions.filter(({ write }) => write).length;
    if (!this.runs.some(writing)) await this.#startNext();
  }

  async #startNext() {
    const task = this.tasks[this.runs.length % this.tasks.length];
    const { url, shops } = this.service;
    const id = `${this.agent}-${task.id}-${new URL(url).port}-${this.runs.length}`;
    const run = { id, task, shop: { db: structuredClone(this.db), executed: [] }, results: [], over: false };
    shops.set(id, run.shop);
    this.runs.push(run);
    const signal = AbortSignal.any([this.cluster.broken, AbortSignal.timeout(patience)]);
    const request = { id, agent: this.agent, plan: planOf(task), context: { url, shop: id } };
    const handle = await outwait(() => this.cluster.client.start(request), signal);
    run.ended = this.#seeThrough(run, handle, signal)
      .catch((error) => Object.assign(run, { error }))
      .finally(() => Object.assign(run, { over: true }));
  }

  async #seeThrough(run, handle, signal) {
    const ended = new AbortController();
    this.#attend(run, handle, AbortSignal.any([signal, ended.signal])).catch(() => {});
    const result = await outwait(() => handle.result({ signal, onWarning() {} }), signal).finally(() => ended.abort());
    run.results.push(result);
    // Only a call that was given up by design is run again. Any other failure stands, as a violation.
    const givenUp =
      result.status === 'failed' && result.steps.find(({ error }) => /worker died.*5 times/.test(error?.message));
    if (!givenUp) return;
    this.interventions.push(`${run.id}: step ${givenUp.id} lost its worker five times, failed, and was rerun`);
    const rerun = await outwait(() => handle.rerun({ from: givenUp.id, id: `${handle.id}-again` }), signal);
    await this.#seeThrough(run, rerun, signal);
  }

  /** Settles unknown outcomes from the service's records. */
  async #attend(run, handle, signal) {
    // A query makes a worker replay the task, so tasks that end soon are left alone.
    for (await sleep(20_000, undefined, { signal }); ; await sleep(5_000, undefined, { signal })) {
      const { waitingFor } = await outwait(() => handle.status(), signal);
      for (const { id, requestId, stepId, message } of waitingFor) {
        const reply = this.service.replyTo({ shop: run.id, requestId });
        const resolution = reply ? { outcome: 'happened', output: reply.output } : { outcome: 'absent' };
        const note = `${run.id}: step ${stepId} (${id}) went to a person, who found "${resolution.outcome}". ${message}`;
        if (!this.interventions.includes(note)) this.interventions.push(note);
        // If this doesn't get through, the next round finds the same request.
        await handle.resolve(id, resolution).catch(() => {});
      }
    }
  }
}

/** Tries again while the server or the workers are down. */
async function outwait(call, signal) {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (signal.aborted || /^invalid|not_confirmed/.test(error.code)) throw error;
      await sleep(250);
    }
  }
}
