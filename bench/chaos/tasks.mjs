import { setTimeout as sleep } from 'node:timers/promises';
import { outwait } from './outwait.mjs';
import { Person } from './person.mjs';
import { chatAgentOf } from './variants.mjs';

/** A task that is still open after this long counts as stuck. */
export const patience = 300_000;

/** With more open tasks than this, the next fault waits. Otherwise work would pile up faster than it is done. */
const maxOpen = 16;

export const stepId = (index) => `s${index}`;

function planOf({ actions }) {
  const steps = actions.map(({ tool, args, error }, index) => ({
    id: stepId(index),
    tool,
    args,
    onError: error ? 'continue' : 'stop',
    requires: index > 0 ? [stepId(index - 1)] : [],
  }));
  return { steps };
}

/** On Node 20, a signal from `AbortSignal.timeout` that only `AbortSignal.any` holds is collected and never fires. */
function timeoutSignal() {
  const controller = new AbortController();
  setTimeout(() => controller.abort(new Error(`It was still open after ${patience / 1_000} s.`)), patience).unref();
  return controller.signal;
}

/** Starts a workload's tasks, round after round if faults are left, and does what a person must to see them through. */
export class Tasks {
  /** One for each start: `{ id, task, shop, person, results, sent, messages, logged, over, ended, error }`. */
  runs = [];
  /** What a person had to do. */
  interventions = [];

  constructor({ cluster, service, agent, db, tasks, modelUrl }) {
    Object.assign(this, { cluster, service, agent, db, tasks, modelUrl });
  }

  async startUpTo(count) {
    while (this.runs.length < count) await this.#startNext();
  }

  /** Fresh work for the next fault, unless that task is still at its last round. */
  async startAnother() {
    if (this.runs.at(-this.tasks.length)?.over !== false) await this.#startNext();
  }

  async waitForRoom() {
    while (this.runs.filter((run) => !run.over).length > maxOpen) await sleep(50);
  }

  /** Whether a message or a verdict is on its way. */
  isSending() {
    return this.runs.some(({ person }) => person.sending > 0);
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
    const { client, broken } = this.cluster;
    const shop = { db: structuredClone(this.db), executed: [], verdicts: [], unapproved: [] };
    const run = { id, task, shop, results: [], sent: [], logged: [], over: false };
    const fail = (error) => Object.assign(run, { error });
    const signal = AbortSignal.any([broken, timeoutSignal()]);
    run.person = new Person(run, { client, signal });
    shop.onWaiting = (wait) => void run.person.decide(wait).catch(fail);
    shops.set(id, shop);
    this.runs.push(run);

    const context = { url, shop: id, needsApproval: task.needsApproval ?? false };
    const seeThrough = (handle) => this.#seeThrough(run, handle, signal);
    let work;
    if (task.isConversation) {
      // A call that a message voids costs a round.
      const chat = { agent: chatAgentOf(this.agent), limits: { maxReactSteps: 20 } };
      work = run.person.converse({ ...chat, context: { ...context, modelUrl: this.modelUrl } }, seeThrough);
    } else {
      work = seeThrough(
        await outwait(() => client.start({ id, agent: this.agent, plan: planOf(task), context }), signal),
      );
    }
    run.ended = work.catch(fail).finally(() => Object.assign(run, { over: true }));
  }

  async #seeThrough(run, handle, signal) {
    const ended = new AbortController();
    this.#attend(run, handle, AbortSignal.any([signal, ended.signal])).catch(() => {});
    const result = await outwait(() => handle.result({ signal, onWarning() {} }), signal).finally(() => ended.abort());
    if (run.task.needsApproval) await run.person.readLog(handle);
    // Only a call that was given up by design is run again. Any other failure stands, as a violation.
    const givenUp =
      result.status === 'failed' && result.steps.find(({ error }) => /worker died.*5 times/.test(error?.message));
    run.results.push({ ...result, wasRerun: Boolean(givenUp) });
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
      for (const { id, kind, requestId, stepId, message } of waitingFor) {
        if (kind !== 'unknown_outcome') continue;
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
