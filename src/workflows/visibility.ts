// What Temporal shows of a task: its memo, search attributes and current details.
import { condition, setCurrentDetails, upsertMemo, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { detailsOf } from '../core/details.js';
import { searchAttributes } from '../core/names.js';
import { waitingFor } from '../core/status.js';
import type { Task } from './task.js';

export const waitsShown = 20;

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
    upsertMemo({ agent, state, waitingFor: waitingFor(task.state).slice(0, waitsShown) });
    if (!searchable) continue;
    upsertSearchAttributes([
      { key: searchAttributes.agent, value: agent },
      { key: searchAttributes.state, value: state },
      ...(principal === undefined ? [] : [{ key: searchAttributes.principal, value: principal }]),
    ]);
  }
}

/** Details are served by a query, so they add nothing to the history. */
export async function publishDetails(task: Task): Promise<void> {
  const moment = (): string => `${workflowInfo().historyLength} ${task.state.lifecycle} ${task.state.counts.serial}`;
  for (let shown = ''; ; shown = moment()) {
    await condition(() => task.isStable && moment() !== shown);
    setCurrentDetails(detailsOf(task.state));
  }
}
