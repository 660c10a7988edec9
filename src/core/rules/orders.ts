// A controller's side of its sub-agents' tasks. They are abandoned children that report by signal, because a run that
// has continued as new can't await the children of the run before it.

import type { Ending } from '../contracts/common.js';
import { stepInput } from '../decisions/activity-inputs.js';
import { guardsOfOrder, taintOfWork } from '../decisions/call-context.js';
import { hasUnseenMessages } from '../decisions/messages.js';
import {
  applyFindings,
  commandFor,
  openOrder,
  reassignOrder,
  recordOrderEnding,
  stepPath,
} from '../decisions/orders.js';
import { toMilliseconds } from '../durations.js';
import { textsIn } from '../json.js';
import { ceilings } from '../limits.js';
import { isModelsWork, openOrders } from '../machine/state.js';
import { type Order, type Stage, type Work, waitsOfOrder, workName } from '../machine/work.js';
import { markdownLine, summaryChars } from '../markdown.js';
import { taskWorkflowType } from '../names.js';
import type { AgentStep } from '../plans/plan.js';
import { fromEarlierContent, joinTaints } from '../plans/taint.js';
import { activityJob, type Job, type Task } from './task.js';
import { findWork, runForWork, workJob, workOwner } from './work-jobs.js';

type Observing = Stage & { at: 'observe' };

const maxCheckInterval = 600_000;
/** How often an ending task looks in on a sub-agent. */
const endingInterval = 5_000;

const prepareOrder = workJob('prepareOrder', openOrder, (_task, work, reason) => {
  const problem = work.orders?.problem;
  work.stage = { at: 'failed', reason: reason.code === 'no_executor' && problem ? problem : reason };
});

/** After a reset the sub-agent's task may still be running, and it reports to this run as it did to the old one. */
const startOrder: Job<boolean, string> = {
  name: 'startOrder',
  done(task, _, name) {
    orderOf(task, name).startedAt = task.now();
  },
};

const tell: Job<boolean> = { name: 'tell' };

const checkOrder = activityJob<'checkOrder', string>('checkOrder', {
  done(task, ending, name) {
    orderOf(task, name).ending ??= ending ?? undefined;
  },
  failed(task, reason, name) {
    orderOf(task, name).ending ??= { status: 'failed', reason };
  },
});

const acceptOrder = workJob('acceptOrder', (task, work, checked) => {
  const stage = work.stage as Observing;
  if (checked.kind === 'failed') {
    recordOrderEnding(task, work, stage.order, { status: 'failed', reason: checked.reason });
    reassignOrder(task, work, stage.order, checked.reason);
  } else if (task.profile.observed) work.stage = { ...stage, value: checked.value, accepted: true };
  else applyFindings(task, work, { ...stage, value: checked.value }, []);
});

const observe = workJob(
  'observe',
  (task, work, { findings }) => applyFindings(task, work, work.stage as Observing, findings),
  (task, work, { message }) =>
    applyFindings(task, work, work.stage as Observing, [`The observer could not check the result: ${message}`], true),
);

export const orderJobs = [prepareOrder, startOrder, tell, checkOrder, acceptOrder, observe];

function orderOf(task: Task, name: string): Order {
  return (findWork(task, name).stage as Stage & { at: 'order' }).order;
}

/** Turns an agent step into a work order, for the first sub-agent of its task type that has not failed it. */
export function placeOrder(task: Task, work: Work): void {
  if (work.stage.at === 'start' && work.stage.isDropped) {
    if (task.state.replans.length === 0) work.stage = { at: 'start' };
    return;
  }
  work.orders ??= { failed: [], findings: [], revisions: 0 };
  const { failed, findings } = work.orders;
  if (task.state.counts.orders >= ceilings.ordersPerTask) {
    const message = `A task may place ${ceilings.ordersPerTask} work orders. Give each order more of the work.`;
    work.stage = { at: 'failed', reason: { code: 'too_many_orders', message }, final: true };
    return;
  }
  const input = { ...stepInput<AgentStep>(task, work), path: stepPath(task, work), failed, findings };
  runForWork(task, work, prepareOrder, input, 'order');
}

/** Starts the sub-agent's task, and passes commands and verdicts on to it, one at a time, until it has ended. */
export function followOrder(task: Task, work: Work, order: Order): void {
  const { state } = task;
  if (order.ending) return void endOrder(task, work, order, order.ending);
  if (order.startedAt === undefined) {
    if (state.ending) endOrder(task, work, order, { status: 'aborted' });
    // Unlike an activity, a child can't be deferred to a command that has just arrived.
    else if (!task.isDraining && task.hasSynced()) start(task, work, order);
    return;
  }
  if (!order.isDropped && isLeftOut(task, work, order)) {
    order.isDropped = true;
    task.changed = true;
  }
  const news = nextNews(task, order);
  if (news) task.signal(workOwner(work), tell, [order.id, ...news]);
  else if (!task.isDraining && task.hasReached(order.checkAt)) check(task, work, order, order.startedAt);
}

/** A sub-agent that works is left to finish. One that waits could hold the replan up for days, and then write. */
function isLeftOut({ state }: Task, { stepId }: Work, order: Order): boolean {
  const plan = state.replans.findLast((request) => request.plan !== undefined)?.plan;
  if (plan === undefined || state.ending) return false;
  const waits = waitsOfOrder(order);
  if ((waits.length === 0 && !order.report?.blocked) || waits.some(({ kind }) => kind === 'unknown_outcome'))
    return false;
  // The plan has not been checked yet. One that repeats the step, or uses its result, has its ID as a word somewhere.
  return !textsIn(plan).some(
    (text) => text === stepId || (text.includes('{{') && text.split(/[^\w-]+/).includes(stepId)),
  );
}

/** Notes that the sub-agent is told. */
function nextNews(task: Task, order: Order): [signal: string, ...args: unknown[]] | undefined {
  const { state } = task;
  const command = order.isDropped && !state.ending ? 'ynuo.stop' : commandFor(state);
  // A verdict that was acknowledged goes before the command that ends the sub-agent.
  const verdict = order.verdicts.find(({ sent }) => !sent);
  if (verdict) {
    verdict.sent = true;
    return ['ynuo.verdict', { id: verdict.id, verdict: verdict.verdict }];
  }
  if (command !== (order.told ?? 'resume')) {
    order.told = command;
    if (state.ending) order.checkAt = Math.min(order.checkAt, state.now + (order.report ? endingInterval : 0));
    return [command];
  }
  if (hasUnseenMessages(task, order.messages ?? 0)) {
    order.messages = state.messages;
    return ['ynuo.messages', state.messages];
  }
  if (order.events === state.events) return undefined;
  order.events = state.events;
  return ['ynuo.events'];
}

function start(task: Task, work: Work, order: Order): void {
  const { state } = task;
  const { mode, template, priority = state.request.priority } = task.schedule.record(work.stepId).step as AgentStep;
  const request = {
    agent: order.agent,
    goal: order.summary,
    mode,
    template,
    priority,
    interactive: task.interactive,
    dryRun: task.profile.dryRun,
  };
  const lineage = {
    parentId: task.id,
    parent: task.begun.task,
    path: order.path,
    order: order.order,
    taint: joinTaints(state.planTaint, taintOfWork(task, work)),
    byModel: isModelsWork(state) || undefined,
    guards: guardsOfOrder(task, work),
    messagesSeen: state.plan?.messagesSeen,
  };
  const child = {
    workflowType: taskWorkflowType,
    workflowId: order.id,
    taskQueue: order.taskQueue,
    args: [request, { lineage }],
    memo: { agent: order.agent, goal: order.summary, controller: task.id },
    summary: markdownLine(order.summary, summaryChars),
    priority,
  };
  task.startChild(workOwner(work), startOrder, child, workName(work));
}

/** A terminated task sends no last report. */
export function noteChildEnd({ state }: Task, workflowId: string): void {
  const order = openOrders(state).find(({ id }) => id === workflowId);
  if (order) order.checkAt = 0;
}

function check(task: Task, work: Work, order: Order, startedAt: number): void {
  const { ending, now } = task.state;
  const timeout = toMilliseconds(task.limits.orderTimeout);
  // A sub-agent that has begun is waited for, unless another could take over or the task is ending.
  const mayMoveOn = !order.report || order.alternatives > 0 || ending !== undefined;
  const interval = ending ? endingInterval : Math.min(Math.max(timeout / 2, (now - startedAt) / 4), maxCheckInterval);
  order.checkAt = now + Math.ceil(interval);
  const input = {
    workflowId: order.id,
    taskQueue: order.taskQueue,
    unservedFor: mayMoveOn ? timeout : undefined,
    isUnwanted: ending && !order.report,
  };
  task.run(workOwner(work), checkOrder, input, { summary: `Look in on ${order.agent}`, about: workName(work) });
}

function endOrder(task: Task, work: Work, order: Order, ending: Ending): void {
  const { taint, untrusted } = order.report ?? {};
  work.taint = joinTaints(work.taint, untrusted ? [fromEarlierContent] : taint);
  const isWithdrawn = order.isDropped && ending.status === 'aborted';
  const withdrawal = { code: 'withdrawn', message: 'A replan left its step out.' };
  recordOrderEnding(task, work, order, isWithdrawn ? { ...ending, reason: withdrawal } : ending);
  if (ending.isUnrehearsed) {
    task.noteUnrehearsed(work.stepId);
    work.stage = { at: 'completed', value: { inline: null } };
  } else if (ending.status === 'done') work.stage = { at: 'observe', order, value: ending.output ?? { inline: null } };
  else if (task.state.ending || isWithdrawn) work.stage = { at: 'start', isDropped: isWithdrawn };
  else reassignOrder(task, work, order, ending.reason ?? { code: ending.status, message: 'It gave no reason.' });
}

/** The result is checked against its schema and the step's rules, and then by the observer, if there is one. */
export function observeOrder(task: Task, work: Work, { order, value, accepted }: Observing): void {
  if (!accepted)
    return void runForWork(
      task,
      work,
      acceptOrder,
      { ...stepInput<AgentStep>(task, work), agent: order.agent, value },
      'accept',
    );
  const { answers } = task.state;
  const input = { position: `${order.path}observe`, value, path: stepPath(task, work), order: order.order, answers };
  runForWork(task, work, observe, input, 'check the result');
}
