import { toMilliseconds } from '../../core/durations.js';
import { clip } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import type { AgentStep } from '../../core/plans/plan.js';
import { stepInput } from '../core/decisions/activity-inputs.js';
import { reassignOrder, recordOrderEnding, stepPath } from '../core/decisions/orders.js';
import { acceptResult, addDeviation } from '../core/decisions/recovery.js';
import { keepLatest } from '../core/state.js';
import { type Order, type Stage, type Work, workName } from '../core/work.js';
import { reasonOf } from './activities.js';
import { observe } from './observing.js';
import { superviseSubAgent } from './sub-agents.js';
import type { Task } from './task.js';

/** Turns an agent step into a work order, for the first sub-agent of its task type that has not failed it. */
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
    const prepared = await task.runWhenActive('prepareOrder', input, { summary: `${workName(work)}: order` });
    work.tries += 1;
    work.sent = true;
    state.counts.orders += 1;
    state.mayHaveWritten = true;
    // The root's key keeps the ID apart from those of an earlier task with the same ID.
    const id = `${task.id}:${workName(work)}:${work.tries}-${task.begun.root.slice(0, 6)}`;
    const checkAt = Date.now() + toMilliseconds(task.limits.orderTimeout);
    const { agent, taskType, summary } = prepared;
    const priority = input.step.priority ?? state.request.priority ?? 3;
    keepLatest(
      state.orders,
      { id, stepId: workName(work), agent, taskType, input: summary, priority, status: 'open' },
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
  const ending = await superviseSubAgent(task, work, order);
  if (order.report?.untrusted) work.untrusted = true;
  recordOrderEnding(task, work, order, ending);
  if (ending.status === 'done') work.stage = { at: 'observe', order, value: ending.output ?? { inline: null } };
  else if (task.state.ending) work.stage = { at: 'start' };
  else reassignOrder(task, work, order, ending.reason ?? { code: ending.status, message: 'It gave no reason.' });
}

/** The controller accepts the result, sends it back with the observer's findings, or takes it as unverified. */
export async function observeOrder(task: Task, work: Work, { order, value }: Stage & { at: 'observe' }): Promise<void> {
  const { orders = { failed: [], findings: [], revisions: 0 } } = work;
  const input = { ...stepInput<AgentStep>(task, work), agent: order.agent, value };
  const checked = await task.runWhenActive('acceptOrder', input, { summary: `${workName(work)}: accept` });
  if (checked.kind === 'failed') {
    recordOrderEnding(task, work, order, { status: 'failed', reason: checked.reason });
    return reassignOrder(task, work, order, checked.reason);
  }
  const evidence = { path: stepPath(task, work), order: order.order };
  const { findings, down } = task.profile.observed
    ? await observe(task, `${order.path}observe`, checked.value, evidence)
    : { findings: [], down: false };
  if (findings.length > 0 && !down && orders.revisions < task.limits.maxRevisions) {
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
  acceptResult(task, work, checked.value);
}
