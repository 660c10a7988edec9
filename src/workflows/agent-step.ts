import type { Ending } from '../core/contracts/common.js';
import type { Value } from '../core/contracts/values.js';
import { toMilliseconds } from '../core/durations.js';
import type { Reason } from '../core/errors.js';
import { asText, clip } from '../core/json.js';
import { ceilings } from '../core/limits.js';
import type { AgentStep } from '../core/plan.js';
import { keepLatest } from '../core/state.js';
import { nameOf, type Order, type Stage, type Work } from '../core/work.js';
import { reasonOf } from './activities.js';
import { stepInput } from './activity-inputs.js';
import { observe } from './finalizing.js';
import { accept, noteDeviation } from './recovery.js';
import { superviseExecutor } from './sub-agents.js';
import type { Task } from './task.js';

/** Turns an agent step into a work order, for the first executor of its task type that has not failed it. */
export async function placeOrder(task: Task, work: Work): Promise<void> {
  const { state } = task;
  work.orders ??= { failed: [], findings: [], revisions: 0 };
  const { failed, findings, problem } = work.orders;
  if (state.counts.orders >= ceilings.ordersPerTask) {
    const message = `A task may place ${ceilings.ordersPerTask} work orders. Give each order more of the work.`;
    work.stage = { at: 'failed', reason: { code: 'too_many_orders', message }, final: true };
    return;
  }
  const input = { ...stepInput<AgentStep>(task, work), path: stepPath(task, work), failed, findings };
  try {
    const prepared = await task.act('prepareOrder', input, { summary: `${nameOf(work)}: order` });
    work.tries += 1;
    work.sent = true;
    state.counts.orders += 1;
    state.mayHaveWritten = true;
    // The root's key keeps the ID apart from those of an earlier task with the same ID.
    const id = `${task.id}:${nameOf(work)}:${work.tries}-${task.begun.root.slice(0, 6)}`;
    const checkAt = Date.now() + toMilliseconds(task.limits.orderTimeout);
    const { agent, taskType, summary } = prepared;
    const priority = input.step.priority ?? state.request.priority ?? 3;
    keepLatest(
      state.orders,
      { id, stepId: nameOf(work), agent, taskType, input: summary, priority, status: 'open' },
      200,
    );
    task.log('order', `Order for ${agent}: ${summary}`, { stepId: work.stepId, data: { id, agent, status: 'open' } });
    work.stage = {
      at: 'order',
      order: { ...prepared, id, path: `${input.path}${work.tries}/`, checkAt, verdicts: [] },
    };
  } catch (error) {
    const reason = reasonOf(error);
    work.stage = { at: 'failed', reason: reason.code === 'no_executor' && problem ? problem : reason };
  }
}

export async function followOrder(task: Task, work: Work, order: Order): Promise<void> {
  const ending = await superviseExecutor(task, work, order);
  if (order.report?.untrusted) work.untrusted = true;
  post(task, work, order, ending);
  if (ending.status === 'done') work.stage = { at: 'observe', order, value: ending.output ?? { inline: null } };
  else if (task.state.ending) work.stage = { at: 'start' };
  else passOn(task, work, order, ending.reason ?? { code: ending.status, message: 'It gave no reason.' });
}

/** The controller accepts the result, sends it back with the observer's findings, or takes it as unverified. */
export async function observeOrder(task: Task, work: Work, { order, value }: Stage & { at: 'observe' }): Promise<void> {
  const { orders = { failed: [], findings: [], revisions: 0 } } = work;
  const input = { ...stepInput<AgentStep>(task, work), agent: order.agent, value };
  const checked = await task.act('acceptOrder', input, { summary: `${nameOf(work)}: accept` });
  if (checked.kind === 'failed') {
    post(task, work, order, { status: 'failed', reason: checked.reason });
    return passOn(task, work, order, checked.reason);
  }
  const evidence = { path: stepPath(task, work), order: order.order };
  const { findings, down } = task.profile.observed
    ? await observe(task, `${order.path}observe`, checked.value, evidence)
    : { findings: [], down: false };
  if (findings.length > 0 && !down && orders.revisions < task.limits.maxRevisions) {
    noteDeviation(task, work, {
      cause: findings.join(' '),
      impact: `The result of ${order.agent} was not accepted.`,
      fix: 'The order goes back with these findings.',
    });
    work.orders = { ...orders, findings, revisions: orders.revisions + 1 };
    work.stage = { at: 'start' };
    return;
  }
  for (const finding of findings)
    keepLatest(task.state.findings, clip(`Step "${nameOf(work)}": ${finding}`, 1_000), 50);
  accept(task, work, checked.value);
}

function passOn(task: Task, work: Work, order: Order, { code, message }: Reason): void {
  // An executor's own limits are no reason for the controller to end. Placing the next order checks the shared ones.
  const problem = { code: 'order_failed', message: `The executor ${order.agent} failed (${code}): ${message}` };
  noteDeviation(task, work, {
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

/** Fills the order's result slot on the blackboard. */
function post(task: Task, work: Work, order: Order, { status, output, reason }: Ending): void {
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

/** Covers every order of this step or item. */
function stepPath(task: Task, work: Work): string {
  return `${task.path}${nameOf(work)}/`;
}
