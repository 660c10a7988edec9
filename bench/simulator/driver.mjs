// The simulator's counterpart of `src/workflows/driver.ts`, together with what Temporal's SDK does around it: one run of
// a workflow in a worker's memory. It is given groups of events, and collects the commands of the workflow task.
import { commandNames } from '../../dist/core/commands/commands.js';
import { maxSilence } from '../../dist/core/limits.js';
import { detailsOf } from '../../dist/core/machine/details.js';
import { Mailbox } from '../../dist/core/machine/mailbox.js';
import { initialResource, resourceMachine, resourceSignals } from '../../dist/core/machine/resource-machine.js';
import { initialState } from '../../dist/core/machine/state.js';
import { statusOf } from '../../dist/core/machine/status.js';
import { resourceWorkflowType, serveWorkflowType, taskWorkflowType } from '../../dist/core/names.js';
import { refusalOfUpdate, signalNames } from '../../dist/core/rules/commands.js';
import { taskMachine, taskOf } from '../../dist/core/rules/step.js';
import { cancelled, eventOf } from './activity.mjs';
import { random } from './clock.mjs';
import { taskQueue, throughJson } from './worker.mjs';

/** Runs one activity, as `ynuoServe` does. */
const serveMachine = {
  step({ name, input }, { type, result, reason }) {
    if (type === 'start') return [{ type: 'activity', id: '1', name, input, heartbeatTimeout: maxSilence }];
    if (type === 'result') return [{ type: 'end', result: { status: 'done', served: result } }];
    return type === 'failure' ? [{ type: 'end', result: { status: 'failed', reason } }] : [];
  },
};

const workflows = {
  [taskWorkflowType]: {
    machine: taskMachine,
    signals: signalNames,
    stateOf: ([request, handover], at, { requestHash }) =>
      handover?.state ?? { ...initialState(request, at, handover?.lineage), requestHash },
  },
  [resourceWorkflowType]: {
    machine: resourceMachine,
    signals: resourceSignals,
    stateOf: ([carried]) => carried ?? initialResource(),
  },
  [serveWorkflowType]: { machine: serveMachine, signals: [], stateOf: ([name, input]) => ({ name, input }) },
};

/** Within a group the SDK hands over signals first. The others reach the mailbox by how many promises they pass. */
function kindsInSomeOrder() {
  const others = ['cancel', 'timer', 'activity', 'request', 'child'];
  return ['signal', 'update', ...(random.chance(0.5) ? others : others.reverse())];
}

/** What a replay must repeat of a command. */
export function nameOf({ type, id, due, name, local }) {
  return [local ? 'local' : type, id ?? due, name].filter((part) => part !== undefined).join(' ');
}

export class Driver {
  /** The commands since the last workflow task was completed. */
  commands = [];
  /** The local activities that have been asked for, and have not ended, by ID. */
  locals = new Map();
  /** As of the latest workflow task. */
  historySize = 'short';
  #execution;
  #signals;
  #hasStarted = false;
  #clockReadings = 0;
  /** The failures of activities that were cancelled before they were sent. */
  #unsent = [];
  /** The IDs of the ordinary activities that have not ended. */
  #open = new Set();

  constructor(execution) {
    const { machine, signals, stateOf } = workflows[execution.type];
    this.#execution = execution;
    this.#signals = signals;
    this.mailbox = new Mailbox(machine, stateOf(JSON.parse(execution.args), execution.startedAt, execution.memo));
  }

  get hasUnsent() {
    return this.#unsent.length > 0;
  }

  /** One activation. `entries` are as the history has them. `accepts` is asked about each update. */
  activate(entries, locals = [], accepts = () => true) {
    const { mailbox } = this;
    const all = [...entries, ...this.#unsent.splice(0)];
    // The SDK lets the workflow run only for something that the history will have, which a refused update is not.
    let runs = locals.length > 0 || !this.#hasStarted;
    for (const kind of kindsInSomeOrder())
      for (const entry of all.filter((one) => one.kind === kind)) {
        const event = JSON.parse(entry.json);
        if (kind === 'update' && !accepts(entry, event)) continue;
        runs = true;
        if (kind === 'activity') this.#open.delete(event.id);
        if (kind !== 'signal' || this.#signals.includes(event.name)) mailbox.put(event);
      }
    if (!runs) return;
    for (const { id, json } of locals) {
      this.locals.delete(id);
      mailbox.putLocal(JSON.parse(json));
    }
    if (!this.#hasStarted) {
      const { workflowId, runId, firstRunId, startedAt: at } = this.#execution;
      this.#hasStarted = true;
      this.#carryOut(mailbox.start({ type: 'start', run: { workflowId, runId, firstRunId, taskQueue }, at }));
    }
    while (!mailbox.isOver && mailbox.hasWork(this.historySize)) this.#carryOut(mailbox.drain(this.historySize));
  }

  /** As an update's validator. */
  refusalOf({ name, args }) {
    if (!commandNames.includes(name)) return { code: 'unknown_update', message: `There is no update ${name}.` };
    return this.#look(false, (state) => refusalOfUpdate(taskOf(state), name, args, Date.now()));
  }

  /** As the query, and the Temporal UI. */
  status() {
    return this.#look(true, (state) => {
      detailsOf(state, this.#execution.workflowId);
      return throughJson(statusOf(state));
    });
  }

  #look(acts, read) {
    const before = JSON.stringify(this.mailbox);
    const answer = read(this.mailbox.preview(Date.now(), acts));
    if (JSON.stringify(this.mailbox) !== before) throw new Divergence('A query or a validator changed the workflow.');
    return answer;
  }

  #carryOut(orders) {
    for (const order of throughJson(orders)) {
      if (order.type === 'clock') {
        const id = `clock ${this.#clockReadings++}`;
        this.locals.set(id, { order: { id, name: 'readClock', input: {}, local: true } });
      } else if (order.type === 'cancel') this.#cancel(order);
      else {
        this.commands.push(order);
        if (order.local) this.locals.set(order.id, { order });
        else if (order.type === 'activity') this.#open.add(order.id);
      }
    }
  }

  #cancel(order) {
    const local = this.locals.get(order.id);
    const index = this.commands.findIndex(({ type, id, local }) => type === 'activity' && !local && id === order.id);
    if (local) local.isCancelled = true;
    else if (!this.#open.has(order.id)) return;
    else if (index < 0) this.commands.push(order);
    else {
      const [unsent] = this.commands.splice(index, 1);
      this.commands.push({ type: 'unsent', id: unsent.id });
      this.#unsent.push({ kind: 'activity', json: JSON.stringify(eventOf(unsent, cancelled)) });
    }
  }
}

/** The workflow did something that its history doesn't have. */
export class Divergence extends Error {}

const merged = new WeakSet();

/** A new driver that has been given each recorded workflow task as one group. Throws where it acts otherwise. */
export function replay(execution) {
  const driver = new Driver(execution);
  const { tasks } = execution;
  for (let index = 0; index < tasks.length; index += 1) {
    let task = tasks[index];
    // The SDK takes a workflow task that left nothing in the history for a heartbeat, and merges it with the next.
    // It goes by the history, which only grows, so what one replay has merged no later one parts.
    while (task.commands.length + task.markers.length === 0 && tasks[index + 1]) {
      if (!random.chance(0.5) && !merged.has(tasks[index])) break;
      if ([task, tasks[index + 1]].some(({ entries }) => entries.some(({ kind }) => kind === 'update'))) break;
      merged.add(tasks[index]);
      index += 1;
      task = { ...tasks[index], entries: [...task.entries, ...tasks[index].entries] };
    }
    driver.historySize = task.historySize;
    driver.activate(task.entries);
    for (const markers = [...task.markers]; markers.length > 0 || driver.hasUnsent; ) {
      // A call that was deferred is started again under the same ID.
      const isAgain = (id, index) => markers.findIndex((marker) => marker.id === id) < index;
      const unasked = markers.findIndex(({ id }, index) => !driver.locals.has(id) || isAgain(id, index));
      if (unasked === 0 && !driver.hasUnsent)
        throw new Divergence(`Workflow task ${index + 1} has the result of "${markers[0].id}", which was not started.`);
      driver.activate([], markers.splice(0, unasked < 0 ? markers.length : unasked));
    }
    const [recorded, made] = [task.commands, namesOf(driver.commands.splice(0))].map((names) => names.join(', '));
    if (made !== recorded) throw new Divergence(`Workflow task ${index + 1} had [${recorded}], and now has [${made}].`);
  }
  if (tasks.length > 0 && JSON.stringify(driver.mailbox.state) !== execution.recordedState)
    throw new Divergence('The same commands came with another state.');
  return driver;
}

/** The answers to updates come last. */
export function namesOf(commands) {
  const isReply = ({ type }) => type === 'reply';
  return [...commands.filter((command) => !isReply(command)), ...commands.filter(isReply)].map(nameOf);
}
