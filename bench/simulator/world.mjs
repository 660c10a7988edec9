// One scenario's server, workers and store. To the scenario's `Run`, it stands in for a batch on a real server.
import { createHash } from 'node:crypto';
import { createClient } from '../../dist/client/create-client.js';
import { recordsOf } from '../../dist/client/reads/records.js';
import { toMilliseconds } from '../../dist/core/durations.js';
import { taskWorkflowType, workflowTaskTimeout } from '../../dist/core/names.js';
import { recordOf } from '../../dist/record/open-record.js';
import { violationsOf } from '../scenarios/check.mjs';
import { commands, disturbanceOf } from '../scenarios/commands.mjs';
import { tallyOf } from '../scenarios/report.mjs';
import { requester } from '../scenarios/rules.mjs';
import { Run } from '../scenarios/run.mjs';
import { allSteps, argsOf, callsOf } from '../scenarios/steps.mjs';
import { agentName, neighboursMark, tools } from '../scenarios/tools.mjs';
import { clientOf } from './client.mjs';
import { after, random, simulateTime, wait } from './clock.mjs';
import { Execution } from './execution.mjs';
import { playDryRun, playReplay } from './rehearsals.mjs';
import { emptyStore } from './store.mjs';
import { death, taskQueue, Worker } from './worker.mjs';

/** How often a scenario suffers each of these at most. A call that dies five times is given up, and rightly so. */
const budgets = { deaths: 3, stalls: 2, outages: 4, lostTasks: 4, lostReplies: 3 };
/** No scenario takes this long, unless it goes round in circles. */
const limits = { time: 1_800_000, workflowTasks: 3_000 };

class World {
  /** Each lost workflow task costs its timeout. */
  patience = 15_000 + budgets.lostTasks * toMilliseconds(workflowTaskTimeout);
  counts = {};
  store = emptyStore();
  temporal = clientOf(this, () => wait(this.latency(1)));
  #executions = [];
  #workers = [];
  #clients = new Map();
  #release = 'first';
  #lastDeath = 0;
  #places = 0;
  isOver = false;
  #stop;

  constructor(scenario) {
    this.turbulence = scenario.turbulence ?? {};
    this.run = new Run('task', scenario, this);
    const { rules, bursts } = scenario;
    if (rules || bursts.some((burst) => burst.commands.some(({ name }) => name === 'halt')))
      this.run.tenant = { principal: { id: requester } };
    if (this.turbulence.dryRun) this.dryRun = new Run('dry', { ...scenario, bursts: [], queries: undefined }, this);
    if (!rules?.rival) return;
    this.rival = new Run('rival', { ...scenario, bursts: [], queries: undefined }, this);
    this.rival.tenant = { principal: { id: rules.rival.isStranger ? 'stranger' : requester } };
  }

  runOf(id) {
    return { rival: this.rival, dry: this.dryRun }[id] ?? this.run;
  }

  async #playRival() {
    const { rival } = this;
    if (!rival) return;
    const { after: delay, abortAfter } = rival.scenario.rules.rival;
    await wait(delay);
    const playing = rival.play();
    if (abortAfter) void rival.underWay.then(() => wait(abortAfter)).then(() => commands.abort.send(rival, {}));
    await playing;
  }

  async #playDryRun() {
    if (this.dryRun) this.run.record.dryRun = await playDryRun(this);
  }

  /** Plays a truthful operator, who is refused while a write's own task can still settle it. */
  async settleDoubts() {
    const { writes = [] } = await this.client.reservations().catch(() => ({}));
    for (const { requestId, taskId = '' } of writes) {
      const { service, record } = this.runOf(taskId.split(':')[0]);
      const isSkipped = record.commands.some(({ outcome, wait }) => outcome === 'skip' && wait.requestId === requestId);
      const mayLand = ({ deadline, lateness = 0 }) => Date.now() < deadline + 2 * lateness + 1_000;
      if (!(record.result || isSkipped) || service.pending.size > 0 || record.calls.some(mayLand)) continue;
      const isUndone = record.calls.some(({ undoes, appliedAt }) => undoes === requestId && appliedAt);
      const outcome = isUndone ? 'absent' : service.settle(requestId).outcome;
      await this.client.settle(requestId, { outcome }).catch(() => {});
    }
  }

  async play() {
    const { record } = this.run;
    const stopped = new Promise((resolve) => {
      this.#stop = resolve;
    });
    const fail = (error) => {
      if (error === death) return;
      record.error ??= error.message;
      this.#stop();
    };
    process.on('unhandledRejection', fail).on('uncaughtException', fail);
    after(limits.time, () => fail(new Error('The scenario never ends.')));
    this.client = await createClient({ client: this.temporal, taskQueue, databaseUrl: false });
    const stored = { ...recordOf(this.store), haveWorkersLeft: async () => false };
    recordsOf(this.client).store.open = async () => (this.turbulence.withoutStore ? undefined : stored);
    for (let count = this.turbulence.workers ?? 1; count > 0; count -= 1) this.#addWorker();
    const playing = this.#playNeighbour().then(() =>
      Promise.all([this.run.play(), this.#playRival(), this.#playDryRun()]),
    );
    await Promise.race([playing.catch(fail), stopped]);
    for (const execution of this.#executions) execution.checkReplay();
    if (this.turbulence.replay && !record.error) record.replayed = await playReplay(this);
    const { rival, store } = this;
    const [rows, totals] = await Promise.all(
      ['reservations', 'cap_totals'].map((table) => store.db.selectFrom(table).selectAll().execute()),
    );
    const played = structuredClone({
      ...record,
      ...(await this.collect(this.run)),
      reservations: { rows, totals },
      rival: rival && {
        ...rival.record,
        ...(await this.collect(rival)),
        histories: [],
        disturbance: record.disturbance,
      },
    });
    // What the workers were doing must unwind, or the next scenario would find it in this process.
    this.isOver = true;
    for (const worker of this.#workers.splice(0)) worker.die();
    await wait(20_000);
    process.off('unhandledRejection', fail).off('uncaughtException', fail);
    return played;
  }

  async #playNeighbour() {
    const { neighbour } = this.turbulence;
    if (!neighbour) return;
    const tenant = (id) => (neighbour === 'principal' ? { principal: { id }, session: 'chat' } : {});
    this.run.tenant = { ...this.run.tenant, ...tenant(requester) };
    const { scenario } = this.run;
    const reads = allSteps(scenario)
      .flatMap(callsOf)
      .filter(({ tool }) => tools[tool].effect === 'read' && !tools[tool].absent);
    const steps = reads.slice(0, 1).map(({ tool }) => ({ id: 'read', tool, args: argsOf(neighboursMark) }));
    const plan = { steps: [...steps, { id: 'wait', wait: 1 }], output: neighboursMark };
    const request = { id: 'neighbour', agent: agentName(scenario), goal: neighboursMark, plan, ...tenant('other') };
    await (await this.client.start({ ...request, context: { run: 'neighbour' } })).result({ onWarning() {} });
  }

  /** A workflow can't go on, which is a failure already. */
  giveUp() {
    this.#stop();
  }

  count(name) {
    this.counts[name] = (this.counts[name] ?? 0) + 1;
    if (this.counts['workflow tasks'] === limits.workflowTasks) {
      this.run.record.error ??= 'The workflows go round in circles.';
      this.#stop();
    }
  }

  /** Draws whether this kind of turbulence strikes now. */
  suffers(kind, isCounted = true) {
    if (this.counts[kind] >= budgets[kind] || !random.chance(this.turbulence[kind])) return false;
    if (isCounted) this.count(kind);
    return true;
  }

  latency(usual) {
    return random.between(0.2, 1.8) * usual * (this.suffers('delays', false) ? 100 : 1);
  }

  nextPlace() {
    return ++this.#places;
  }

  find(workflowId, runId) {
    return this.#executions.findLast((one) => one.workflowId === workflowId && one.runId === (runId ?? one.runId));
  }

  /** Returns nothing where a workflow of that ID is open. */
  start(options) {
    if (this.find(options.workflowId)?.isOpen) return undefined;
    this.#executions.push(new Execution(this, options));
    return this.#executions.at(-1);
  }

  /** Returns whether the workflow is open. */
  signal(workflowId, name, args) {
    const execution = this.find(workflowId);
    execution?.add({ type: 'signal', name, args });
    return execution?.isOpen === true;
  }

  get polledAt() {
    return this.#workers.length > 0 ? Date.now() : this.#lastDeath;
  }

  pickWorker() {
    return random.pick(this.#workers.filter(({ isAwake }) => isAwake));
  }

  clientFor(worker) {
    return this.#clients.get(worker);
  }

  /** Kills the workers, and resolves once others have taken their place. */
  async replace(workers, meanwhile) {
    for (const worker of workers) worker.die();
    this.#workers = this.#workers.filter(({ isDead }) => !isDead);
    this.#lastDeath = Date.now();
    await meanwhile?.();
    await wait(random.between(0, random.pick([100, 2_000, 8_000])));
    if (!this.isOver) for (const _ of workers) this.#addWorker();
  }

  /** The scenario's own kill or deploy. */
  async disturb(run) {
    const name = disturbanceOf(run.scenario);
    if (name === 'deploy') this.#release = 'deployed';
    await this.replace(this.#workers, () => run.workersDown());
    run.disturbed(name);
  }

  async collect({ id }) {
    const found = await this.store.tasks.find(id);
    const events = found ? await this.store.events.read(found.record.root, { limit: 100_000 }) : [];
    const isShown = ({ type, summary }) =>
      type === taskWorkflowType || summary.replayError || summary.failedTasks.length;
    return { events, histories: this.#executions.filter(isShown).map(({ summary }) => summary) };
  }

  /** Each run's workflow tasks, with the events that they took and the commands that they gave. */
  trace() {
    return this.#executions.map(({ workflowId, tasks }) => ({
      workflowId,
      tasks: tasks.map(({ entries, markers, commands }) => ({
        events: [...entries, ...markers].map(({ json }) => json.slice(0, 300)),
        commands,
      })),
    }));
  }

  #addWorker() {
    const worker = new Worker(this, this.#release);
    this.#workers.push(worker);
    this.#clients.set(
      worker,
      clientOf(this, () => worker.pass(), worker.mark),
    );
  }
}

/** Plays and checks one scenario. Its `seed` and its `schedule` decide all that happens. */
export async function play(scenario) {
  let world;
  const record = await simulateTime(`${scenario.seed}/${scenario.schedule ?? 0}`, () => {
    world = new World(scenario);
    return world.play();
  });
  const violations = violationsOf(record);
  const trace = world.trace();
  const digest = createHash('sha256')
    .update(JSON.stringify([record, trace]))
    .digest('hex');
  return {
    scenario,
    record,
    trace,
    violations,
    digest,
    tally: { Simulated: world.counts, ...tallyOf({ record, violations }) },
  };
}
