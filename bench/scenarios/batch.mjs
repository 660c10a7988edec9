import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from 'ynuo/client';
import { scriptedModel } from 'ynuo/testing';
import { disturbanceOf } from './commands.mjs';
import { readHistories } from './histories.mjs';
import { keysCalledIn, replyTo } from './model.mjs';
import { Run } from './run.mjs';
import { listen } from './service.mjs';
import { timeouts } from './tools.mjs';

/** How long a scenario waits for the others to be ready. One that holds a call must not let it time out. */
const gatheringTime = { holding: timeouts.long - 2_000, idle: 45_000 };

const holdsCall = ({ bursts }) =>
  bursts.some((burst) => ['call', 'applied', 'undo'].includes(burst.on) && disturbanceOf({ bursts: [burst] }));

/** Those that can't wait long for the disturbance start last, among some of those that didn't ask for it. */
function inStartingOrder(runs) {
  const rank = ({ scenario }, index) => {
    if (disturbanceOf(scenario)) return holdsCall(scenario) ? 2 : 1;
    return index % 4 === 0 ? 2 : 0;
  };
  return [0, 1, 2].flatMap((wanted) => runs.filter((run, index) => rank(run, index) === wanted));
}

/** Scenarios that share a task queue, a store and worker processes. They ask for one kind of disturbance, at most. */
export class Batch {
  #name = randomUUID().slice(0, 8);
  #folder = mkdtempSync(join(tmpdir(), 'ynuo-scenarios-'));
  #log = openSync(join(this.#folder, 'workers.log'), 'a');
  #children = new Set();
  #runs = new Map();
  /** The runs that have yet to ask for the disturbance. */
  #awaited = new Set();
  #gathered = withResolvers();
  #broken = withResolvers();
  #replaced;
  #timers = [];

  constructor(server, { workers, patience }) {
    Object.assign(this, { address: server.address, temporal: server.temporal, workers, patience });
  }

  /** Returns each scenario's record. */
  async play(scenarios) {
    const runs = this.#runs;
    for (const [index, scenario] of scenarios.entries()) {
      const run = new Run(`${this.#name}-${index}`, scenario, this);
      runs.set(run.id, run);
      if (disturbanceOf(scenario)) this.#awaited.add(run);
    }
    const service = await listen(runs);
    const model = await scriptedModel((request) =>
      replyTo(runs.get(request.body.model), { ...request, made: keysCalledIn(request.body) }),
    );
    this.urls = { serviceUrl: service.url, modelUrl: model.url };
    this.client = await createClient({
      client: this.temporal,
      taskQueue: this.#name,
      home: this.#folder,
      databaseUrl: false,
    });
    try {
      return await Promise.race([this.#playAll(scenarios.map(disturbanceOf).find(Boolean)), this.#broken.promise]);
    } finally {
      await this.client.close();
      for (const timer of this.#timers) clearTimeout(timer);
      await this.#kill([...this.#children]);
      service.close();
      await model.close();
      closeSync(this.#log);
      rmSync(this.#folder, { recursive: true, force: true });
    }
  }

  /** Resolves once the workers have been replaced. That happens once, when the runs that want it are at their moments. */
  disturb(run) {
    const longest = gatheringTime[holdsCall(run.scenario) ? 'holding' : 'idle'];
    this.#timers.push(setTimeout(this.#gathered.resolve, longest));
    this.#arrive(run);
    return this.#replaced;
  }

  /** The histories and the log of a task that is over. */
  async collect({ id, task, record }) {
    const histories = await readHistories(this.temporal, id);
    const events = [];
    const signal = AbortSignal.timeout(3 * this.patience);
    // A kill of the workers can cut the reading short.
    for (;;) {
      try {
        for await (const event of task.events({ after: events.at(-1)?.position, signal })) {
          events.push(event);
          // Asking for one more page would cost a workflow.
          if (event.taskId === id && event.type === 'state' && event.data.to === record.result?.status) break;
        }
        return { histories, events };
      } catch (error) {
        if (signal.aborted) throw error;
        await sleep(500);
      }
    }
  }

  #arrive(run) {
    if (this.#awaited.delete(run) && this.#awaited.size === 0 && this.#timers.length > 0) this.#gathered.resolve();
  }

  async #playAll(disturbance) {
    const runs = [...this.#runs.values()];
    const [first, next] = await Promise.all([
      this.#prepare('first'),
      disturbance && this.#prepare(disturbance === 'deploy' ? 'deployed' : 'first'),
    ]);
    for (const child of first) child.send('run');
    this.#replaced = this.#gathered.promise.then(async () => {
      await this.#kill(first);
      await Promise.all(runs.map((run) => run.workersDown()));
      for (const child of next) if (this.#children.has(child)) child.send('run');
      for (const run of runs) run.disturbed(disturbance);
    });
    const play = (run) => run.play().catch((error) => ({ ...run.record, error: error.message }));
    const records = [];
    for (const run of inStartingOrder(runs)) {
      records.push(play(run).finally(() => this.#arrive(run)));
      // So they start as fast as the machine can take them, and no faster.
      await Promise.race([run.underWay, records.at(-1)]);
    }
    return Promise.all(records);
  }

  /** Starts workers, which don't poll until they are told to. */
  #prepare(release) {
    // The writes must never reach a store, server or model that the environment names.
    const env = Object.fromEntries(
      Object.entries(process.env).filter(([name]) => !/^(YNUO|TEMPORAL|OPENAI)_/.test(name)),
    );
    const place = { address: this.address, namespace: 'default', taskQueue: this.#name, home: this.#folder };
    const settings = JSON.stringify({ release, ...this.urls, ...place });
    const options = { env, execArgv: ['--max-semi-space-size=64'], stdio: ['ignore', this.#log, this.#log, 'ipc'] };
    const start = async () => {
      const child = fork(new URL('worker.mjs', import.meta.url), [settings], options);
      this.#children.add(child);
      child.on('exit', (code, signal) => {
        if (!this.#children.delete(child)) return;
        const log = readFileSync(join(this.#folder, 'workers.log'), 'utf8').slice(-2_000);
        this.#broken.reject(new Error(`A worker ended by itself, with ${signal ?? code}:\n${log}`));
      });
      await once(child, 'message');
      return child;
    };
    return Promise.all(Array.from({ length: this.workers }, start));
  }

  #kill(children) {
    const living = children.filter((child) => this.#children.delete(child));
    for (const child of living) child.kill('SIGKILL');
    return Promise.all(living.map((child) => once(child, 'exit')));
  }
}

function withResolvers() {
  const settlers = {};
  const promise = new Promise((resolve, reject) => Object.assign(settlers, { resolve, reject }));
  return { promise, ...settlers };
}
