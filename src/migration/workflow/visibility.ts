// What Temporal shows of a task: its memo, search attributes and current details.
import { condition, setCurrentDetails, upsertMemo, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { clip } from '../../core/json.js';
import { searchAttributes } from '../../core/names.js';
import { detailsOf } from '../core/details.js';
import { waitingFor, waitsInMemo } from '../core/status.js';
import type { Task } from './task.js';

/** Changes whenever what others see of the task does. */
function visibleState({ state }: Task): string {
  return [state.lifecycle, ...waitingFor(state).map(({ id }) => id)].join(' ');
}

/** The memo shows the task's state even when no worker is up to answer a query. */
export async function publishState(task: Task): Promise<void> {
  const { agent, principal, searchable } = task.profile;
  for (let shown = ''; ; shown = visibleState(task)) {
    await condition(() => task.isStable && visibleState(task) !== shown);
    const state = task.state.lifecycle;
    const waits = waitingFor(task.state);
    upsertMemo({ agent, state, principal: { id: principal }, waitingFor: waits.slice(0, waitsInMemo) });
    if (!searchable) continue;
    // So that one filter finds the task, even while its other branches go on.
    const isWaiting = waits.length > 0 && state !== 'paused';
    upsertSearchAttributes([
      { key: searchAttributes.agent, value: agent },
      { key: searchAttributes.state, value: isWaiting ? 'waiting_input' : state },
      ...(principal === undefined ? [] : [{ key: searchAttributes.principal, value: clip(principal, 250) }]),
    ]);
  }
}

/** Details are served by a query, so they add nothing to the history. */
export async function publishDetails(task: Task): Promise<void> {
  const moment = (): string => `${workflowInfo().historyLength} ${task.state.lifecycle} ${task.state.counts.serial}`;
  for (let shown = ''; ; shown = moment()) {
    await condition(() => task.isStable && moment() !== shown);
    setCurrentDetails(detailsOf(task.state, task.id));
  }
}
