import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { commands, keyOf, settle } from './commands.mjs';
import { Service } from './service.mjs';
import { allSteps, callsOf, jobOf, keyWithoutItem } from './steps.mjs';
import { agentName } from './tools.mjs';

export const stoppedByRunner = 'The scenario is over.';
/** How long a paused task is left alone, in which a write that ignores the pause would show. */
const pauseLength = 800;
/** How long nothing must happen before the runner looks at what Temporal has pending. */
const lull = 1_500;

export const isBlocked = ({ warning }) => ['halted', 'key_in_doubt'].includes(warning?.code);

/** One scenario as it runs: it sends the commands, plays the person, and fills the record that the checker reads. */
export class Run {
  #events = new EventEmitter().setMaxListeners(0);
  #started = once(this.#events, 'started');
  /** Resolves once the task has done something, or is over. */
  underWay = once(this.#events, 'under way');
  #parked = false;
  #over = new AbortController();
  #waiting;
  #bursts = new Set();
  #lastMoment = { on: 'start' };
  #lastProgress = Date.now();
  /** The requests that have been seen, and those of them that a burst is still busy with. */
  #seen = new Set();
  #held = new Set();

  constructor(id, scenario, batch) {
    Object.assign(this, { id, scenario, batch, temporal: batch.temporal });
    const lists = {
      calls: [],
      absences: [],
      commands: [],
      requests: [],
      lulls: [],
      heard: [],
      chosenAfterUntrusted: [],
      slips: [],
      askedTwice: [],
      revisedAt: [],
    };
    this.record = { id, scenario, ...lists, events: [], histories: [] };
    this.service = new Service(this);
    this.workflow = this.temporal.workflow.getHandle(id);
    this.#waiting = new Set(scenario.bursts);
  }

  step(id) {
    return allSteps(this.scenario).find((step) => step.id === id);
  }

  call(key) {
    const calls = allSteps(this.scenario).flatMap(callsOf);
    return calls.find((call) => call.key === keyWithoutItem(key));
  }

  async play() {
    const { id, scenario, record } = this;
    const { unattended, deadline, approvePlan, untrusted } = scenario;
    const request = { id, agent: agentName(scenario), ...jobOf(scenario), context: { run: id } };
    this.task = await this.batch.client.start({
      ...request,
      ...this.tenant,
      approvePlan,
      untrusted,
      interactive: !unattended,
      ...(deadline && { limits: { deadline } }),
    });
    if (deadline) record.deadline = Date.now() + deadline;
    this.#lastProgress = Date.now();
    this.#events.emit('started');
    void this.reach('start');
    for (const milliseconds of scenario.queries ?? []) void sleep(milliseconds).then(() => this.query());
    for (const { id, forEach, milliseconds } of allSteps(scenario).filter(({ kind }) => kind === 'event'))
      for (const name of forEach ? [`${id}-0`, `${id}-1`] : [id])
        void sleep(milliseconds).then(() => this.emit(name, name));
    const { signal } = this.#over;
    const ended = this.task.result({ signal, onWarning() {} }).then(
      (result) => Object.assign(record, { result, endedAt: Date.now() }),
      (error) => signal.aborted || Object.assign(record, { error: error.message }),
    );
    await Promise.race([ended, this.#attend()]);
    this.#over.abort();
    this.#events.emit('under way');
    // Whatever is still on its way lands now, and the result must have allowed for it.
    await Promise.all([...this.service.pending, this.#atMost(Promise.all(this.#bursts), 5_000)]);
    if (!record.result) await this.workflow.terminate(stoppedByRunner).catch(() => {});
    return Object.assign(record, await this.batch.collect(this));
  }

  /** Starts the bursts that wait for this moment, and holds its cause back until they are done or its deadline is near. */
  async reach(on, key, { deadline = Date.now() + 90_000, wait } = {}) {
    this.#lastProgress = Date.now();
    this.#lastMoment = { on, key: key && keyWithoutItem(key) };
    this.#events.emit(on);
    if (on !== 'start') this.#events.emit('under way');
    const due = [...this.#waiting].filter((burst) => burst.on === on && burst.key === this.#lastMoment.key);
    if (due.length === 0 || this.#over.signal.aborted) return;
    const done = due.map((burst) => {
      this.#waiting.delete(burst);
      const sent = this.#fire(burst, wait).finally(() => this.#bursts.delete(sent));
      this.#bursts.add(sent);
      return sent;
    });
    await this.#atMost(Promise.all(done), deadline - 300 - Date.now());
  }

  /** Waits for the next moment of this kind, or the end of the task. */
  next(on, milliseconds) {
    const { signal } = this.#over;
    const reached = once(this.#events, on, { signal }).catch(() => {});
    return this.#atMost(reached, milliseconds);
  }

  /** Waits until nothing else happens in the task, and notes what it is doing then. */
  async standstill(latest) {
    while (Date.now() < latest && !this.#over.signal.aborted) {
      await sleep(250);
      if (Date.now() - this.#lastProgress > lull && (await this.#noteLull().catch(() => false))) return;
    }
  }

  /** A command with `acknowledged` was taken, one with `refusal` was not, and any other may have been. */
  async send(fields, request) {
    const command = { ...fields, sentAt: Date.now() };
    this.record.commands.push(command);
    try {
      await request();
      command.acknowledged = true;
      this.#lastProgress = Date.now();
    } catch (error) {
      if (error.name === 'YnuoError') command.refusal = error.code;
      command.error = String(error.message).slice(0, 300);
    }
    command.endedAt = Date.now();
  }

  async emit(name, value) {
    await this.#started;
    await this.send({ name: 'event' }, () => this.task.emit(name, value, { id: name }));
  }

  /** As a plain client does it, whether or not a worker is up. The answer may take long, and nobody waits for it. */
  query() {
    if (this.#over.signal.aborted) return;
    const ask = () => this.workflow.query('status');
    this.temporal.withDeadline(Date.now() + 20_000, ask).catch(() => {});
  }

  /** A query waits for the next worker, which then gets the later signal with it, outside any workflow task. */
  async workersDown() {
    if (!this.scenario.queries || !this.task || this.#over.signal.aborted) return;
    this.query();
    await sleep(300);
    await this.emit('unawaited', null);
  }

  async awaitDisturbance() {
    this.#parked = true;
    this.#events.emit('under way');
    await this.batch.disturb(this);
    this.#parked = false;
    this.#lastProgress = Date.now();
  }

  /** The batch has replaced its workers, perhaps for another scenario's sake. */
  disturbed(name) {
    if (this.#over.signal.aborted) return;
    this.#lastProgress = Date.now();
    this.record.disturbance = { name, at: Date.now(), moment: this.#lastMoment, open: this.task !== undefined };
  }

  async #fire({ commands: list, overlap }, wait) {
    await this.#started;
    const sent = [];
    for (const command of list) {
      if (this.#over.signal.aborted) break;
      sent.push(commands[command.name].send(this, command, wait));
      await (overlap ? sleep(overlap) : sent.at(-1));
    }
    await Promise.all(sent);
  }

  /** Plays the person until the task is over. Returns early where it has made no progress for too long. */
  async #attend() {
    const { signal } = this.#over;
    const { patience } = this.batch;
    const quiet = () => Date.now() - this.#lastProgress;
    for (let shown; ; ) {
      await sleep(Math.min(500 + quiet() / 2, 2_000));
      if (signal.aborted) return;
      if (this.#parked) continue;
      // `status()` can cost a worker a replay, so it is asked only when the memo shows something to do.
      const { memo = {}, raw } = await this.workflow.describe().catch(() => ({}));
      const now = JSON.stringify([memo.state, memo.waitingFor]);
      if (now !== shown) this.#lastProgress = Date.now();
      const isIdle = raw && !raw.pendingWorkflowTask && raw.pendingActivities.length === 0;
      if (now !== shown && isIdle)
        await this.#atMost(
          this.#noteLull().catch(() => {}),
          patience,
        );
      shown = now;
      if (memo.state === 'waiting_input') this.#events.emit('under way');
      // Work that is queued may only be waiting for the processor.
      const isQueued = !raw || raw.pendingWorkflowTask || raw.pendingActivities.length + raw.pendingChildren.length > 0;
      const mayTakeLong = isQueued || this.record.commands.some(({ slow, acknowledged }) => slow && acknowledged);
      // A write that may still land is waited for, as long as its tool's `settles` says.
      const isSettling = this.record.calls.some(({ deadline, lateness }) => Date.now() < deadline + 2 * lateness);
      const isOverdue = () => !this.#parked && quiet() > patience * (mayTakeLong || isSettling ? 4 : 1);
      if (!isOverdue() && memo.state !== 'paused' && !memo.waitingFor?.length) continue;
      const status = await this.task.status().catch((error) => ({ warning: error.message }));
      if (signal.aborted) return;
      if (!status.warning || isBlocked(status)) await this.#atMost(this.#respond(status), patience);
      // The simulator's own limit of time finds a task that stays blocked for good.
      if (isBlocked(status)) {
        await this.batch.settleDoubts();
        this.#lastProgress = Date.now() - pauseLength;
      }
      if (isOverdue()) {
        this.record.stuck = { at: Date.now(), status };
        return;
      }
    }
  }

  async #respond({ state, waitingFor }) {
    const { commands: sent, deadline, requests } = this.record;
    // An abort or a deadline must end the task with nobody's help.
    if (Date.now() > deadline || sent.some(({ ends, acknowledged }) => ends && acknowledged)) return;
    const open = [];
    for (const wait of waitingFor) {
      const identity = JSON.stringify([wait.id, wait.args]);
      if (!this.#seen.has(identity)) {
        this.#seen.add(identity);
        requests.push({ ...wait, at: Date.now() });
        const bursts = this.#waiting.size;
        const reached = this.reach('request', keyOf(wait), { wait });
        if (this.#waiting.size < bursts) this.#held.add(identity);
        void reached.then(() => this.#held.delete(identity));
      }
      // What a burst has settled may still be in this status, so a held request waits for the next one.
      const isStale = sent.some((command) => command.wait?.id === wait.id && !(command.endedAt < Date.now() - 400));
      if (!this.#held.has(identity) && !isStale) open.push(wait);
    }
    // A strict person rejects the first call that they are asked about.
    const refuses = ({ kind }) =>
      this.scenario.strict && kind === 'approval' && !sent.some(({ name }) => name === 'reject');
    if (state !== 'paused') await Promise.all(open.map((wait) => settle(this, wait, { refuse: refuses(wait) })));
    else if (this.#bursts.size === 0 && Date.now() - this.#lastProgress > pauseLength) await commands.resume.send(this);
  }

  /** Notes the status by the store and by the workflow itself, unless the task has moved meanwhile. */
  async #noteLull() {
    const { raw: before } = await this.workflow.describe();
    const logged = await this.task.status();
    const status = await this.workflow.query('status');
    const { raw: after } = await this.workflow.describe();
    const place = ({ workflowExecutionInfo: { execution, historyLength } }) => `${execution.runId} ${historyLength}`;
    if (before.pendingWorkflowTask || after.pendingWorkflowTask || place(before) !== place(after)) return false;
    const activities = after.pendingActivities.length;
    this.record.lulls.push({ at: Date.now(), status, logged, activities, drainUntil: after.drainUntil });
    return true;
  }

  async #atMost(promise, milliseconds) {
    const done = new AbortController();
    const timer = sleep(Math.max(milliseconds, 0), undefined, { signal: done.signal }).catch(() => {});
    await Promise.race([promise, timer]).finally(() => done.abort());
  }
}
