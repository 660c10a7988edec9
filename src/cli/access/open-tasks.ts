import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkflowHandle } from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common';
import type { YnuoClient } from '../../client/index.js';
import type { Agent } from '../../define/agents/agent.js';
import type { CliContext } from './connect.js';

/** How long a resumed task may sleep and still be waited for. */
const maxSleep = 30_000;
const pollInterval = 500;

/** The IDs of these agents' open tasks on a queue, oldest first. */
export async function openTasksOn(ynuo: YnuoClient, taskQueue: string, agents: Agent[]): Promise<string[]> {
  const ids: string[] = [];
  for await (const { id, agent } of ynuo.list({ open: true, taskQueue })) {
    if (agent === undefined || agents.some(({ name }) => name === agent)) ids.push(id);
  }
  return ids.reverse();
}

async function nextTimerOf(handle: WorkflowHandle): Promise<number> {
  const timers = new Map<unknown, number>();
  for (const event of (await handle.fetchHistory()).events ?? []) {
    const started = event.timerStartedEventAttributes;
    const ended = event.timerFiredEventAttributes ?? event.timerCanceledEventAttributes;
    if (ended) timers.delete(ended.timerId);
    if (!started) continue;
    timers.set(
      started.timerId,
      (optionalTsToMs(event.eventTime) ?? 0) + (optionalTsToMs(started.startToFireTimeout) ?? 0),
    );
  }
  return Math.min(...timers.values());
}

/** Whether a task or one of its sub-agents has work now or will have soon. */
async function isActive(context: CliContext, id: string): Promise<boolean> {
  const { temporal, ynuo } = context;
  const handle = temporal.workflow.getHandle(id);
  const { status, raw } = await handle.describe();
  if (status.name !== 'RUNNING') return false;
  const horizon = Date.now() + maxSleep;
  const dueTimes = raw.pendingActivities?.map(({ scheduledTime }) => optionalTsToMs(scheduledTime) ?? 0) ?? [];
  if (raw.pendingWorkflowTask || dueTimes.some((due) => due < horizon)) return true;
  for (const { workflowId } of raw.pendingChildren ?? [])
    if (workflowId && (await isActive(context, workflowId))) return true;
  // A halted task keeps a timer only to look for the lift.
  if ((await ynuo.task(id).status()).warning?.code === 'halted') return false;
  return (await nextTimerOf(handle)) < horizon;
}

/** Resolves when each task has ended, or waits for a person, a halt or a long timer. */
export async function waitUntilIdle(context: CliContext, ids: string[]): Promise<void> {
  // Twice in a row, because work that passes from one workflow to another is in neither for a moment.
  for (let quiet = 0; ids.length > 0; await sleep(pollInterval)) {
    const active = await Promise.all(ids.map((id) => isActive(context, id)));
    quiet = active.includes(true) ? 0 : quiet + 1;
    if (quiet === 2) return;
  }
}
