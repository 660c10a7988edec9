// What a root task is found by: the columns that name and mark it, and its labels, which its record has too.

import { type Kysely, type RawBuilder, sql } from 'kysely';
import { clip, isObject } from '../../../core/json.js';
import type { Labels } from '../../../core/labels.js';
import type { Step } from '../../../core/plans/plan.js';
import type { TaskResult } from '../../../core/task.js';
import type { Database } from '../schema.js';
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

export async function addLabels(db: Kysely<Database>, root: string, labels: Labels): Promise<void> {
  const rows = Object.entries(labels).map(([name, value]) => ({ root, name, value }));
  if (rows.length === 0) return;
  await db
    .insertInto('labels')
    .values(rows)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** At most `limit` of them. */
export async function findLabelled(
  db: Kysely<Database>,
  [name, value]: [string, string],
  limit: number,
): Promise<string[]> {
  const labelled = db.selectFrom('labels').select('root').where('name', '=', name).where('value', '=', value);
  return (await labelled.limit(limit).execute()).map(({ root }) => root);
}

/** For a row of `tasks`. As a value and not as a join, the label can't become the planner's starting point. */
export function hasLabel(db: Kysely<Database>, [name, value]: [string, string]): RawBuilder<boolean> {
  const own = db.selectFrom('labels').select('root').where('root', '=', sql.ref<string>('tasks.key'));
  return sql`${own.where('name', '=', name).where('value', '=', value)} is not null`;
}

export async function isLabelUsed(db: Kysely<Database>, name: string): Promise<boolean> {
  return (await db.selectFrom('labels').select('name').where('name', '=', name).limit(1).execute()).length > 0;
}

/** The first thousand. It hops along the index, from each name to the next. */
export async function labelNames(db: Kysely<Database>): Promise<string[]> {
  const names: string[] = [];
  const first = db.selectFrom('labels').select('name').orderBy('name').limit(1);
  while (names.length < 1_000) {
    const next = await first.where('name', '>', names.at(-1) ?? '').executeTakeFirst();
    if (!next) break;
    names.push(next.name);
  }
  return names;
}
