// One run of a workflow as the server sees it: its history, and the workflow tasks that workers take, complete or lose.
import { randomUUID } from 'node:crypto';
import { toMilliseconds } from '../../dist/core/durations.js';
import { taskWorkflowType, workflowTaskTimeout } from '../../dist/core/names.js';
import { historyBytes } from '../scenarios/commands.mjs';
import { Activity, cancelled, eventOf } from './activity.mjs';
import { after, cancel, random } from './clock.mjs';
import { Divergence, namesOf, replay } from './driver.mjs';

const taskTimeout = toMilliseconds(workflowTaskTimeout);
const endings = { done: 'COMPLETED', failed: 'FAILED', aborted: 'CANCELLED' };

export class Execution {
  runId = randomUUID();
  startedAt = Date.now();
  status = 'RUNNING';
  /** The workflow tasks that were completed, and the state after the last. */
  tasks = [];
  recordedState;
  activities = new Map();
  historyLength = 2;
  /** A workflow task that is scheduled, or with `worker` one that is open. */
  task;
  /** Called when the run closes. */
  onClose = [];
  /** What the checks read. */
  summary;
  #world;
  #bytes = 0;
  /** The events that no completed workflow task has taken. Those after the open task's own are buffered. */
  #pending = [];
  /** Updates are in no history until they have been accepted. */
  #updates = [];
  #accepted = new Map();
  #queries = [];
  /** The worker that has the run in memory: `{ worker, driver, given }`, where `given` counts pending events. */
  #cache;
  #isBroken = false;
  #isCancelRequested = false;

  constructor(world, { type, workflowId, args, memo = {}, firstRunId = this.runId, parent }) {
    Object.assign(this, { type, workflowId, args: JSON.stringify(args), memo, firstRunId, parent });
    this.#world = world;
    this.summary = { workflowId, continued: false, failedTasks: [], timedOutTasks: 0, largestPayload: 0 };
    this.#notePayload(this.args.length);
    this.#schedule();
  }

  get drainUntil() {
    return this.#cache?.driver.mailbox.state.continuing?.drainUntil;
  }

  get isOpen() {
    return this.status === 'RUNNING';
  }

  add(event, kind = event.type) {
    if (!this.isOpen) return;
    const json = JSON.stringify(event);
    this.#pending.push({ kind, json });
    this.historyLength += kind === 'activity' ? 2 : 1;
    this.#bytes += json.length;
    this.#notePayload(json.length);
    this.#schedule();
  }

  requestCancel() {
    if (!this.#isCancelRequested) this.add({ type: 'cancel' });
    this.#isCancelRequested = true;
  }

  /** `update` has `json`, and is told how it went through `accept`, `end`, `vanish` and `resend`. */
  update(update) {
    this.#updates.push(update);
    this.#schedule();
  }

  /** `query` has `resolve` and `reject`. */
  query(query) {
    this.#queries.push(query);
    if (!this.task) this.#answerQueries();
  }

  terminate(reason) {
    if (this.type === taskWorkflowType) this.summary.terminated = reason;
    this.#close('TERMINATED');
  }

  /** Checks that a new worker could take the run over. */
  checkReplay() {
    this.#guard(() => replay(this));
  }

  #notePayload(bytes) {
    this.summary.largestPayload = Math.max(this.summary.largestPayload, bytes);
  }

  #schedule(delay = this.#world.latency(4)) {
    if (this.task || !this.isOpen) return;
    this.task = { scheduledAt: Date.now(), timer: after(delay, () => this.#guard(() => this.#start())) };
  }

  /** An error in workflow code would fail every further attempt too, so the run stands still from then on. */
  #guard(work) {
    if (this.#isBroken) return;
    try {
      work();
    } catch (error) {
      this.#isBroken = true;
      if (error instanceof Divergence) this.summary.replayError = error.message;
      else this.summary.failedTasks.push({ cause: 'WORKFLOW_WORKER_UNHANDLED_FAILURE', message: error.message });
      this.#world.giveUp();
    }
  }

  /** A worker that has the run in memory, if one is up. */
  #load() {
    if (this.#cache?.worker.isAwake) return this.#cache;
    const worker = this.#world.pickWorker();
    if (!worker) return undefined;
    this.#evict();
    if (this.tasks.length > 0) this.#world.count('replays');
    this.#cache = { worker, driver: replay(this), given: 0 };
    return this.#cache;
  }

  /** The local activities that are left behind may be told in either way, or not at all. */
  #evict() {
    for (const { running } of this.#cache?.driver.locals.values() ?? [])
      if (running && random.chance(0.7)) running.cancel(random.pick(['NOT_FOUND', 'CANCELLED']));
    this.#cache = undefined;
  }

  #answerQueries() {
    if (this.#queries.length === 0) return;
    this.#guard(() => {
      const cache = this.#load();
      if (!cache) after(random.between(50, 500), () => this.task || this.#answerQueries());
      else for (const { resolve } of this.#queries.splice(0)) resolve(cache.driver.status());
    });
  }

  /** A worker that replays for a query also gets the events that no workflow task has taken, as if they were some. */
  #giveEarly(cache) {
    this.#world.count('regroupings');
    while (cache.given < this.#pending.length && random.chance(0.8)) {
      const end = cache.given + Math.ceil(random.between(0, 1) ** 2 * (this.#pending.length - cache.given));
      cache.driver.activate(this.#pending.slice(cache.given, end));
      cache.given = end;
    }
    if (this.type !== taskWorkflowType) return;
    const status = cache.driver.status();
    for (const { resolve } of this.#queries.splice(0)) resolve(status);
  }

  #start() {
    const world = this.#world;
    const { task } = this;
    const wasCached = this.#cache?.worker.isAwake;
    const cache = this.#load();
    if (!cache) {
      task.timer = after(random.between(50, 500), () => this.#guard(() => this.#start()));
      return;
    }
    const isQueried =
      (!wasCached && this.#queries.length > 0) || (!task.follows && world.suffers('regroupings', false));
    if (isQueried && this.tasks.length > 0 && cache.given < this.#pending.length && !task.wasQueried) {
      this.#giveEarly(cache);
      // More may arrive before the real workflow task.
      task.wasQueried = true;
      task.timer = after(world.latency(4), () => this.#guard(() => this.#start()));
      return;
    }
    const { worker, driver, given } = cache;
    const isLong = this.historyLength > (world.turbulence.historyEvents ?? 160) || this.#bytes > historyBytes;
    driver.historySize = isLong ? 'long' : 'short';
    Object.assign(task, {
      worker,
      taken: this.#pending.length,
      updates: this.#updates.splice(0),
      refusals: new Map(),
      markers: [],
      timer: after(taskTimeout, () => {
        this.summary.timedOutTasks += 1;
        this.#lose();
      }),
    });
    driver.activate([...this.#pending.slice(given), ...task.updates], [], (update, event) => {
      task.refusals.set(update, driver.refusalOf(event));
      return !task.refusals.get(update);
    });
    const isEarly = world.suffers('earlyCompletions', false);
    task.heartbeat = after(isEarly ? random.between(0, 10) : 0.8 * taskTimeout, () => this.#respond(task));
    this.#proceed(task);
  }

  /** Starts the local activities that are due, and hands over those that have ended. */
  #proceed(task) {
    if (!task || this.task !== task || task.isAnswered || !task.worker?.isAwake) return;
    const { driver, worker } = this.#cache;
    for (;;) {
      const locals = driver.mailbox.isOver ? [] : [...driver.locals.values()];
      for (const local of locals) this.#runLocally(local, worker, driver);
      const ended = locals.filter(({ marker }) => marker).sort((a, b) => a.marker.place - b.marker.place);
      if (ended.length === 0 && (driver.mailbox.isOver || !driver.hasUnsent)) {
        if (locals.length === 0) this.#respond(task);
        return;
      }
      const markers = ended.map(({ marker }) => marker);
      task.markers.push(...markers);
      driver.activate([], markers);
    }
  }

  #runLocally(local, worker, driver) {
    const { order, isCancelled, running } = local;
    const end = (outcome) => {
      const event = order.name === 'readClock' ? { type: 'tick', at: outcome.result } : eventOf(order, outcome);
      local.marker = { id: order.id, json: JSON.stringify(event), place: this.#world.nextPlace() };
    };
    if (local.marker) return;
    if (isCancelled) return running ? running.cancel('CANCELLED') : end(cancelled);
    if (running) return;
    local.running = worker.start(order, { execution: this });
    local.running.outcome.then((outcome) => {
      end(outcome);
      // Others may end meanwhile, and come in the same group.
      after(random.between(0, 1), () => this.#cache?.driver === driver && this.#guard(() => this.#proceed(this.task)));
    });
  }

  #respond(task) {
    if (this.task !== task || task.isAnswered || !task.worker.isAwake) return;
    task.isAnswered = true;
    cancel(task.heartbeat);
    if (!this.#world.suffers('lostTasks'))
      after(this.#world.latency(2), () => this.task === task && this.#guard(() => this.#complete(task)));
  }

  /** Nothing of the workflow task is recorded, though its local activities have had their effects. */
  #lose() {
    const { timer, heartbeat, updates, markers } = this.task;
    this.#world.count('lost workflow tasks');
    if (markers.some(({ id }) => id.startsWith('call '))) this.#world.count('lost workflow tasks with local calls');
    cancel(timer);
    cancel(heartbeat);
    for (const update of updates.toReversed()) {
      if (random.chance(0.7)) this.#updates.unshift(update);
      else update.vanish();
    }
    this.historyLength += 3;
    this.task = undefined;
    this.#evict();
    this.#schedule();
  }

  #complete(task) {
    const { driver } = this.#cache;
    const { taken, updates, refusals, markers } = task;
    if (driver.mailbox.isOver && this.#pending.length > taken) {
      this.summary.failedTasks.push({ cause: 'UNHANDLED_COMMAND' });
      this.#world.count('closings overtaken by an event');
      return this.#lose();
    }
    const commands = driver.commands.splice(0);
    const accepted = updates.filter((update) => !refusals.get(update));
    const entries = [...this.#pending.splice(0, taken), ...accepted];
    this.tasks.push({ entries, markers, historySize: driver.historySize, commands: namesOf(commands) });
    this.recordedState = JSON.stringify(driver.mailbox.state);
    this.historyLength += 3 + accepted.length + markers.length + commands.length;
    this.#cache.given = 0;
    this.#world.count('workflow tasks');
    cancel(task.timer);
    for (const update of updates) {
      if (refusals.get(update)) update.end(refusals.get(update));
      else this.#accepted.set(update.id, update.accept());
    }
    for (const command of commands) this.#carryOut(command);
    this.task = undefined;
    if (this.isOpen && driver.locals.size > 0) {
      this.#world.count('early completions');
      this.#schedule(random.between(0, 1));
      this.task.follows = true;
    } else if (this.#pending.length + this.#updates.length > 0) this.#schedule();
    this.#answerQueries();
  }

  #carryOut(command) {
    const world = this.#world;
    const { type, id, workflowId, name, args } = command;
    const report = (result) => after(world.latency(2), () => this.add({ type: 'result', id, result }, 'request'));
    if (type === 'activity' && !command.local) {
      this.#notePayload(JSON.stringify(command.input).length);
      this.activities.set(id, new Activity(world, this, command));
    } else if (type === 'cancel') this.activities.get(id)?.cancel();
    else if (type === 'unsent') world.count('activities cancelled unsent');
    else if (type === 'timer') after(Math.max(command.due - Date.now(), 1) + world.latency(3), () => this.add(command));
    else if (type === 'publish') this.memo = { ...this.memo, ...command.memo };
    else if (type === 'signal') after(world.latency(4), () => report(world.signal(workflowId, name, args)));
    else if (type === 'child') {
      const child = { type: command.workflowType, workflowId, args, memo: command.memo, parent: this };
      after(world.latency(4), () => this.add({ type: 'result', id, result: Boolean(world.start(child)) }, 'request'));
    } else if (type === 'reply') {
      this.#accepted.get(id)?.end(command.refusal);
      this.#accepted.delete(id);
    } else if (type === 'end') {
      this.result = command.result;
      this.#close(endings[command.result?.status ?? 'done']);
    } else if (type === 'continue') {
      if (this.#accepted.size > 0) throw new Error('The run continued as new with an update unanswered.');
      this.summary.continued = true;
      this.#close('CONTINUED_AS_NEW', args);
    }
  }

  #close(status, args) {
    const { type, workflowId, memo, firstRunId, parent, task } = this;
    this.status = status;
    cancel(task?.timer);
    cancel(task?.heartbeat);
    this.task = undefined;
    for (const activity of this.activities.values()) activity.drop();
    this.activities.clear();
    if (status === 'TERMINATED') this.#evict();
    if (args) {
      const next = this.#world.start({ type, workflowId, args, memo, firstRunId, parent });
      if (this.#isCancelRequested) next.requestCancel();
    } else {
      const ended = { type: 'child_ended', workflowId, failed: status !== 'COMPLETED' };
      after(this.#world.latency(4), () => parent?.add(ended, 'child'));
    }
    const refusal = { code: 'AcceptedUpdateCompletedWorkflow', message: 'The workflow closed first.' };
    for (const update of this.#accepted.values()) update.end(refusal);
    for (const update of [...(status === 'TERMINATED' ? (task?.updates ?? []) : []), ...this.#updates.splice(0)])
      update.resend();
    for (const listener of this.onClose.splice(0)) listener();
  }
}
