// Drives the task's state machine with no server. The test plays the activities.
import { defaultLimits } from '../../../src/core/limits.js';
import { Mailbox } from '../../../src/core/machine/mailbox.js';
import { initialState } from '../../../src/core/machine/state.js';
import { statusOf } from '../../../src/core/machine/status.js';
import { taskMachine } from '../../../src/core/rules/step.js';

const run = { workflowId: 't', runId: 'r', firstRunId: 'r', taskQueue: 'q' };
const copy = (value) => JSON.parse(JSON.stringify(value));

export const ok = (value = null) => ({ kind: 'ok', value: { inline: value } });
export const needsApproval = (requestId) => ({
  kind: 'approval',
  requestId,
  fingerprint: requestId,
  attempt: 0,
  args: { inline: {} },
  message: 'It needs approval.',
});
export const signal = (name, ...args) => ({ type: 'signal', name, args });
export const update = (name, ...args) => ({ type: 'update', id: name, name, args });

/** A task that has begun with these steps. `tools` has the policies of those that are no plain reads. */
export function begunTask(steps, { tools = {}, ...profile } = {}) {
  const task = driven(initialState({}, 0));
  const whole = { agent: 'a', goal: '', limits: defaultLimits, tools: Object.entries(tools), ...profile };
  task.finish('beginTask', { task: 'k', root: 'k', profile: whole, planned: { plan: { steps }, origin: 'caller' } });
  return task;
}

export function driven(state) {
  const mailbox = new Mailbox(taskMachine, state);
  /** What a history would record, and the activities that have not ended. */
  const orders = [];
  const running = new Map();
  let isClockRunning = false;
  const note = (given) => {
    for (const order of copy(given)) {
      if (order.type === 'clock') isClockRunning = true;
      else orders.push(order);
      if (order.type === 'activity') running.set(order.id, order);
    }
  };
  const find = (name) => {
    const activity = [...running.values()].find((each) => each.name === name || each.input.step?.id === name);
    if (!activity) throw new Error(`"${name}" is not among: ${[...running.keys()].join(', ')}.`);
    return activity;
  };
  const task = {
    mailbox,
    orders,
    find,
    now: 0,
    history: 'short',
    status: () => statusOf(mailbox.state),
    /** The steps whose calls have been sent for, in order. */
    calls: () => orders.filter(({ name }) => name === 'callTool').map(({ input }) => input.step.id),
    isRunning: (name) => [...running.values()].some((each) => each.name === name),
    /** The result of the running activity of this name, or of this step. */
    result(name, result) {
      const { id, local } = find(name);
      running.delete(id);
      return { type: 'result', id, result, at: task.now, local };
    },
    /** One group of events, without the clock's result. */
    group(...events) {
      for (const { local, ...event } of copy(events)) mailbox[local ? 'putLocal' : 'put'](event);
      note(mailbox.drain(task.history));
    },
    tick() {
      while (isClockRunning) {
        isClockRunning = false;
        mailbox.putLocal({ type: 'tick', at: task.now });
        note(mailbox.drain(task.history));
      }
    },
    /** One whole workflow task. */
    take(...events) {
      task.group(...events);
      task.tick();
    },
    finish: (name, result) => task.take(task.result(name, result)),
  };
  note(mailbox.start({ type: 'start', run, at: 0 }));
  return task;
}
