// One worker: the real activities, with its own agents and its own link to the store. It can freeze, and it can die.
import { asyncLocalStorage } from '@temporalio/activity';
import { ApplicationFailure, CancelledFailure } from '@temporalio/common';
import { activitiesFor } from '../../dist/activities/index.js';
import { activityType } from '../../dist/core/contracts/activities.js';
import { loadAgents } from '../../dist/define/agents/load-agent.js';
import { agentsOf } from '../scenarios/agents.mjs';
import { random, wait } from './clock.mjs';
import { modelOf } from './model.mjs';
import { toolsUsedBy } from './rehearsals.mjs';
import { linkTo } from './store.mjs';

export const taskQueue = 'simulated';
export const death = new Error('The worker is dead.');
export const throughJson = (value) => (value === undefined ? undefined : JSON.parse(JSON.stringify(value)));

const metric = { add() {}, record() {} };
const telemetry = { log: { log() {} }, metricMeter: { createCounter: () => metric, createHistogram: () => metric } };

let workersSoFar = 0;

export class Worker {
  isDead = false;
  #world;
  #frozenUntil = 0;
  #silentSince = 0;
  #activities;
  /** What is to be stopped at its death. */
  #running = new Set();
  /** Activities keep some state for their process, by their ID. With this in the ID, workers don't share it. */
  mark = ` on worker ${++workersSoFar}`;

  constructor(world, release) {
    this.#world = world;
    const { run, store } = world;
    const { scenario } = run;
    const models = new Map([run, world.rival, world.dryRun].map((one) => [one, modelOf(one, this)]));
    const agents = agentsOf(scenario.timeout, toolsUsedBy(scenario), {
      release,
      model: (context) => models.get(world.runOf(context.run)),
      rules: scenario.rules,
      lateness: 90_000,
      post: (call, signal) => this.#post(call, signal),
      block: (milliseconds) => this.#freeze(milliseconds),
    });
    const runtime = loadAgents(agents, { taskQueue }).then((loaded) => ({
      agents: loaded,
      store: linkTo(store, this, world),
    }));
    this.#activities = activitiesFor(() => runtime);
  }

  get isAwake() {
    return !this.isDead && Date.now() >= this.#frozenUntil;
  }

  get silence() {
    return this.isAwake ? 0 : Date.now() - this.#silentSince;
  }

  /** Comes before and after all that the worker does to the world. It takes a moment, and throws once the worker is dead. */
  async pass() {
    const world = this.#world;
    if (this.isDead) throw death;
    await wait(world.latency(0.5));
    if (this.isAwake && world.suffers('deaths')) world.replace([this]);
    if (this.isAwake && world.suffers('stalls')) this.#freeze(random.between(3_000, 9_000));
    while (!this.isAwake) {
      if (this.isDead) throw death;
      await wait(this.#frozenUntil - Date.now() + random.between(0, 2));
    }
  }

  die() {
    if (this.isAwake) this.#silentSince = Date.now();
    this.isDead = true;
    for (const stop of this.#running) stop();
  }

  /** Starts one attempt. `outcome` gives `{ result }` or `{ error }`, and never comes if the worker dies first. */
  start({ id, name, input, local, heartbeatTimeout }, { execution, attempt = 1, onHeartbeat }) {
    const controller = new AbortController();
    const cancel = (reason) => controller.abort(new CancelledFailure(reason));
    const { workflowId, runId, type: workflowType } = execution;
    const info = {
      activityId: id + this.mark,
      activityType: activityType(name),
      attempt,
      isLocal: local === true,
      heartbeatTimeoutMs: local ? undefined : heartbeatTimeout,
      namespace: 'default',
      taskQueue,
      workflowType,
      workflowExecution: { workflowId, runId },
    };
    const context = {
      ...telemetry,
      info,
      cancellationSignal: controller.signal,
      client: this.#world.clientFor(this),
      heartbeat: () => this.isAwake && onHeartbeat(),
    };
    const stop = () => cancel('The worker is dead.');
    const given = throughJson(local ? { ...input, flight: info.activityId } : input);
    const run = async () => {
      await this.pass();
      this.#running.add(stop);
      const outcome = await asyncLocalStorage.run(context, this.#activities[info.activityType], given).then(
        (result) => ({ result: throughJson(result) }),
        (error) => ({ error: asSent(error) }),
      );
      this.#running.delete(stop);
      await this.pass();
      return outcome;
    };
    return { cancel, outcome: new Promise((resolve) => run().then(resolve, ignoreDeath)) };
  }

  #freeze(milliseconds) {
    if (this.isAwake) this.#silentSince = Date.now();
    this.#frozenUntil = Math.max(this.#frozenUntil, Date.now() + milliseconds);
    return wait(milliseconds);
  }

  /** A request that has left goes on, whatever becomes of its sender. */
  async #post(call, signal) {
    await this.pass();
    signal?.throwIfAborted();
    let stop;
    const reply = await new Promise((resolve, reject) => {
      stop = () => reject(new Error('The request was aborted.'));
      signal?.addEventListener('abort', stop);
      this.#running.add(stop);
      this.#world.runOf(call.run).service.serve(throughJson(call)).then(resolve, reject);
    }).finally(() => {
      signal?.removeEventListener('abort', stop);
      this.#running.delete(stop);
    });
    await this.pass();
    return throughJson(reply);
  }
}

export function ignoreDeath(error) {
  if (error !== death) throw error;
}

function asSent(error) {
  if (error instanceof CancelledFailure) return error;
  const { message, type, nonRetryable, nextRetryDelay, details } = error;
  return ApplicationFailure.create({ message, type, nonRetryable, nextRetryDelay, details: throughJson(details) });
}
