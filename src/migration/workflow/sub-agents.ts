// A controller's side of its sub-agents' tasks. They are abandoned children that report by signal, because a run that
// has continued as new can't await the children of the run before it.

import { ChildWorkflowCancellationType, ParentClosePolicy, startChild, TemporalFailure } from '@temporalio/workflow';
import type { Ending } from '../../core/contracts/common.js';
import { toMilliseconds } from '../../core/durations.js';
import { markdownLine, summaryChars } from '../../core/markdown.js';
import { taskWorkflowType, workflowTaskTimeout } from '../../core/names.js';
import type { AgentStep } from '../../core/plans/plan.js';
import { hasUnseenMessages } from '../core/decisions/messages.js';
import { commandFor } from '../core/decisions/orders.js';
import type { Order, Work } from '../core/work.js';
import { eventsSignal, messagesSignal, verdictSignal } from './messages.js';
import { signalIfOpen } from './signals.js';
import type { Task } from './task.js';
import { waitUntil } from './time.js';

const maxCheckInterval = 600_000;

/** Starts the sub-agent's task, passes commands and verdicts on to it, and returns how it ended. */
export async function superviseSubAgent(task: Task, work: Work, order: Order): Promise<Ending> {
  const command = (): Order['told'] => {
    const wanted = commandFor(task.state);
    return wanted === (order.told ?? 'resume') ? undefined : wanted;
  };
  const unsent = (): Order['verdicts'][number] | undefined => order.verdicts.find(({ sent }) => !sent);
  const hasNewMessages = (): boolean => hasUnseenMessages(task, order.messages ?? 0);
  const hasNewEvents = (): boolean => order.events !== task.state.events;
  const hasToTell = (): boolean => Boolean(command() || unsent()) || hasNewMessages() || hasNewEvents();

  while (!order.ending) {
    // A signal takes only a moment, so it need not wait for continue-as-new.
    const hasNews = (): boolean => order.startedAt !== undefined && hasToTell();
    await task.waitFor(() => !task.continuingAsNew || (task.signalsPass && hasNews()));
    const verdict = unsent();
    // A verdict that was acknowledged goes before the command that ends the sub-agent.
    const next = verdict && command() && task.patched('resolutionsAtEnd') ? undefined : command();
    if (order.startedAt === undefined) {
      if (task.state.ending) return { status: 'aborted' };
      await start(task, work, order);
    } else if (next) {
      order.told = next;
      if (task.state.ending) order.checkAt = Math.min(order.checkAt, Date.now() + (order.report ? 5_000 : 0));
      await signalIfOpen(task, order.id, next);
    } else if (verdict) {
      verdict.sent = true;
      await signalIfOpen(task, order.id, verdictSignal, { id: verdict.id, verdict: verdict.verdict });
    } else if (hasNewMessages()) {
      order.messages = task.state.messages;
      await signalIfOpen(task, order.id, messagesSignal, order.messages ?? 0);
    } else if (hasNewEvents()) {
      order.events = task.state.events;
      await signalIfOpen(task, order.id, eventsSignal);
    } else if (order.checkAt <= Date.now()) {
      await check(task, order, order.startedAt);
    } else {
      await waitUntil(order.checkAt, () => order.ending !== undefined || hasToTell() || order.checkAt <= Date.now());
    }
  }
  return order.ending;
}

async function start(task: Task, work: Work, order: Order): Promise<void> {
  const {
    mode,
    template,
    priority = task.state.request.priority,
  } = task.schedule.record(work.stepId).step as AgentStep;
  const request = { agent: order.agent, goal: order.summary, mode, template, priority, interactive: task.interactive };
  const lineage = {
    parentId: task.id,
    parent: task.begun.task,
    path: order.path,
    order: order.order,
    untrusted: work.untrusted,
    messagesSeen: task.state.plan?.messagesSeen,
  };
  try {
    const child = await task.noteRequest(
      task.trackInFlight(() =>
        startChild(taskWorkflowType, {
          workflowId: order.id,
          taskQueue: order.taskQueue,
          args: [request, { lineage }],
          memo: { agent: order.agent, goal: order.summary, controller: task.id },
          staticSummary: markdownLine(order.summary, summaryChars),
          priority: { priorityKey: priority },
          workflowTaskTimeout,
          parentClosePolicy: ParentClosePolicy.ABANDON,
          cancellationType: ChildWorkflowCancellationType.ABANDON,
        }),
      ),
    );
    // A terminated task sends no last report.
    child.result().catch(() => {
      order.checkAt = 0;
    });
  } catch (error) {
    // After a reset the sub-agent's task may still be running, and it reports to this run as it did to the old one.
    if (!(error instanceof TemporalFailure)) throw error;
  }
  order.startedAt = Date.now();
}

async function check(task: Task, order: Order, startedAt: number): Promise<void> {
  const timeout = toMilliseconds(task.limits.orderTimeout);
  // A sub-agent that has begun is waited for, unless another could take over or the task is ending.
  const mayMoveOn = !order.report || order.alternatives > 0 || task.state.ending !== undefined;
  const unservedFor = mayMoveOn ? timeout : undefined;
  const isUnwanted = task.state.ending && !order.report;
  order.checkAt =
    Date.now() +
    (task.state.ending ? 5_000 : Math.min(Math.max(timeout / 2, (Date.now() - startedAt) / 4), maxCheckInterval));
  const ending = await task.runAlways(
    'checkOrder',
    { workflowId: order.id, taskQueue: order.taskQueue, unservedFor, isUnwanted },
    { summary: `Look in on ${order.agent}` },
  );
  order.ending ??= ending ?? undefined;
}
