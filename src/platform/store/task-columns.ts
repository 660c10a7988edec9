// The columns by which the console names, finds and marks a root task.
import { clip, isObject } from '../../core/json.js';
import type { Step } from '../../core/plan.js';
import type { TaskResult } from '../../core/task.js';
import type { Database } from './schema.js';
import type { TaskRecord } from './tasks.js';

const titleChars = 120;
const goalSearched = 2_000;

/** `goal` has no credentials, unlike the record's. A search would give them away. */
export function nameColumns(
  { path, taskId, agent, labels = {}, asked, principal }: TaskRecord,
  goal: string,
  steps: { step: Step }[] = [],
): Pick<Database['tasks'], 'title' | 'search'> {
  if (path !== '') return { title: null, search: null };
  const template = asked && 'inline' in asked && isObject(asked.inline) ? asked.inline.template : undefined;
  const work = [...new Set(steps.map(({ step }) => step.name ?? ('tool' in step ? step.tool : step.id)))].join(', ');
  const name = String(goal || template || work || `A task of ${agent}`);
  const pairs = Object.entries(labels).map((label) => label.join('='));
  const search = [taskId, principal?.id, clip(name, goalSearched), template, ...pairs].join('\n').toLowerCase();
  return { title: clip(name, titleChars), search };
}

/** What a result shows to be wrong. The ledger knows the rest, which an operator may settle later. */
export function troubleIn({ status, steps = [], goals = [] }: Partial<TaskResult>): {
  failedItems: number;
  unmetGoals: number;
} {
  return {
    failedItems: steps.reduce((sum, step) => sum + (step.failedItems?.length ?? 0), 0),
    unmetGoals: status === 'done' ? goals.filter(({ met }) => !met).length : 0,
  };
}

export function troubledColumn(result: Partial<TaskResult>): 1 | null {
  return Object.values(troubleIn(result)).some(Boolean) ? 1 : null;
}
