// A controller's record of the work orders that it has given to sub-agents.

import type { Ending, Value } from '../contracts/common.js';
import type { PreparedOrder } from '../contracts/orders.js';
import { toMilliseconds } from '../durations.js';
import type { Reason } from '../errors.js';
import { asText, clip } from '../json.js';
import { keepLatest, noteWait, openOrders, type State } from '../machine/state.js';
import { ordersShown, waitingFor } from '../machine/status.js';
import { type Order, type OrderReport, type Work, workName } from '../machine/work.js';
import { maxIdLength, subAgentPrefix } from '../names.js';
import type { Wait } from '../task.js';
import { acceptResult, addDeviation } from './recovery.js';
import type { TaskMachine } from './task-machine.js';

/** The controller keeps the reports of all its sub-agents in its state. */
const reportedChars = 170_000;

/** Any others follow as these are settled. */
export function waitsToReport(state: State): Wait[] {
  let chars = 0;
  return waitingFor(state).filter((wait) => {
    chars += JSON.stringify(wait).length;
    return chars <= reportedChars;
  });
}

export function applyReport(task: TaskMachine, report: OrderReport): void {
  const order = openOrders(task.state).find(({ id }) => id === report.id);
  if (!order) return;
  if (order.report?.blocked) noteWait(task.state);
  order.report = report;
  if (report.marks) task.addMarks(report.marks);
  order.ending ??= report.ending;
  order.verdicts = order.verdicts.filter(({ id }) => report.waitingFor.some((wait) => wait.id === id));
  task.changed = true;
}

export function commandFor({ ending, paused }: State): NonNullable<Order['told']> {
  if (ending) return ending.interrupts ? 'abort' : 'ynuo.stop';
  return paused ? 'pause' : 'resume';
}

export function reassignOrder(task: TaskMachine, work: Work, order: Order, { code, message }: Reason): void {
  // The code is replaced, so that a sub-agent's own limit doesn't end the controller. The next order checks shared limits.
  const problem = { code: 'order_failed', message: `The executor ${order.agent} failed (${code}): ${message}` };
  addDeviation(task, work, {
    cause: problem.message,
    impact: 'The order has no result.',
    fix: 'It goes to another executor of its task type, if there is one.',
  });
  work.orders = {
    findings: [],
    revisions: 0,
    ...work.orders,
    failed: [...(work.orders?.failed ?? []), order.agent],
    problem,
  };
  work.stage = { at: 'start' };
}

/** Shows how the order ended, in `status()` and in the log. */
export function recordOrderEnding(
  task: TaskMachine,
  work: Work,
  order: Order,
  { status, output, reason }: Ending,
): void {
  const result = clip(reason?.message ?? preview(output), 300);
  Object.assign(task.state.orders.find(({ id }) => id === order.id) ?? {}, { status, result });
  task.log('order', `Order for ${order.agent} ${status}: ${result}`, {
    stepId: work.stepId,
    data: { id: order.id, agent: order.agent, status, result },
  });
}

function preview(value: Value = { inline: null }): string {
  return 'inline' in value ? asText(value.inline) : `${value.bytes} bytes, stored as ${value.ref}`;
}

/** The path under which the ledger keeps the calls of all orders of this step or item. */
export function stepPath(task: TaskMachine, work: Work): string {
  return `${task.path}${workName(work)}/`;
}

export function openOrder(task: TaskMachine, work: Work, { key, ...prepared }: PreparedOrder): void {
  const { state } = task;
  const { agent, taskType, summary } = prepared;
  work.tries += 1;
  work.sent = true;
  state.counts.orders += 1;
  // The root's key keeps the ID apart from those of an earlier task with the same ID.
  const named = `${task.id}:${workName(work)}:${work.tries}-${task.begun.root.slice(0, 6)}`;
  const id = named.length <= maxIdLength ? named : `${subAgentPrefix(task.id)}${key}-${work.tries}`;
  const priority = task.schedule.record(work.stepId).step.priority ?? state.request.priority ?? 3;
  const order = { id, stepId: workName(work), agent, taskType, input: summary, priority, status: 'open' } as const;
  keepLatest(state.orders, { ...order }, ordersShown);
  task.log('order', `Order for ${agent}: ${summary}`, { stepId: work.stepId, data: order });
  const checkAt = task.now() + toMilliseconds(task.limits.orderTimeout);
  const path = `${stepPath(task, work)}${work.tries}/`;
  work.stage = { at: 'order', order: { ...prepared, id, path, checkAt, verdicts: [] } };
}

/** Sends the result back with the observer's findings, or takes it, as unverified if there are any. */
export function applyFindings(
  task: TaskMachine,
  work: Work,
  { order, value }: { order: Order; value: Value },
  findings: string[],
  isObserverDown = false,
): void {
  const { orders = { failed: [], findings: [], revisions: 0 } } = work;
  if (findings.length > 0 && !isObserverDown && orders.revisions < task.limits.maxRevisions) {
    addDeviation(task, work, {
      cause: findings.join(' '),
      impact: `The result of ${order.agent} was not accepted.`,
      fix: 'The order goes back with these findings.',
    });
    work.orders = { ...orders, findings, revisions: orders.revisions + 1 };
    work.stage = { at: 'start' };
    return;
  }
  for (const finding of findings)
    keepLatest(task.state.findings, clip(`Step "${workName(work)}": ${finding}`, 1_000), 50);
  acceptResult(task, work, value);
}
