// A controller's record of the work orders that it has given to sub-agents.

import type { Ending, Value } from '../../../core/contracts/common.js';
import type { Reason } from '../../../core/errors.js';
import { asText, clip } from '../../../core/json.js';
import type { Wait } from '../../../core/task.js';
import { openOrders, type State } from '../state.js';
import { waitingFor } from '../status.js';
import { type Order, type OrderReport, type Work, workName } from '../work.js';
import { addDeviation } from './recovery.js';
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
  order.report = report;
  order.ending ??= report.ending;
  order.verdicts = order.verdicts.filter(({ id }) => report.waitingFor.some((wait) => wait.id === id));
  task.changed = true;
}

export function commandFor({ ending, paused }: State): Order['told'] {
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
    data: { id: order.id, agent: order.agent, status },
  });
}

function preview(value: Value = { inline: null }): string {
  return 'inline' in value ? asText(value.inline) : `${value.bytes} bytes, stored as ${value.ref}`;
}

/** The path under which the ledger keeps the calls of all orders of this step or item. */
export function stepPath(task: TaskMachine, work: Work): string {
  return `${task.path}${workName(work)}/`;
}
