// Which steps and items start next.

import type { OpenedStep } from '../contracts/activities.js';
import { passSkippedItems, type StepRecord } from '../machine/state.js';
import { blockerOf, type Stage, type Work, waitsOf } from '../machine/work.js';
import { kindOf, type Lane } from '../plans/step-kinds.js';
import { planRequestOf } from './planning.js';
import { currentItem } from './rounds.js';
import type { TaskMachine } from './task-machine.js';

/** Lanes that share a limit. */
interface Pool {
  lanes: Lane[];
  /** The lanes in which new steps may start now. Default: all. */
  openLanes?: Lane[];
  maxActive: number;
  /** Work that only waits is not active, but it is kept in the state, which must fit a payload. */
  maxOpen?: number;
}

/** Temporal takes 2,000 pending activities, and 4 MB of new ones at a time. A model's turn has the largest input. */
const maxAtOnce = { tools: 500, turns: 100, orders: 200 };
/** A pool opens no further step while its requests to people take this many characters, each of up to three bytes. */
const maxWaitingChars = 300_000;

function poolsOf(task: TaskMachine): Pool[] {
  const { reviewing } = task.state;
  const { maxParallelTools, maxParallelAgents } = task.limits;
  return [
    { lanes: ['read', 'write'], openLanes: reviewing ? ['read'] : undefined, maxActive: toolCallLimit(task) },
    { lanes: ['instruction'], maxActive: Math.min(maxParallelTools, maxAtOnce.turns) },
    {
      lanes: ['agent'],
      openLanes: reviewing ? [] : undefined,
      maxActive: Math.min(maxParallelAgents, maxAtOnce.orders),
    },
    // Each wait starts with an activity, and too many of those at once make a workflow task too slow.
    { lanes: ['wait'], maxActive: 20, maxOpen: 1_000 },
    { lanes: ['rule'], maxActive: 20 },
  ];
}

export function toolCallLimit(task: TaskMachine): number {
  return Math.min(task.limits.maxParallelTools, maxAtOnce.tools);
}

/** Adds as much work to the state as the limits allow. */
export function startReadyWork(task: TaskMachine): void {
  if (!planRequestOf(task.state)) for (const pool of poolsOf(task)) fillPool(task, pool);
}

function fillPool(task: TaskMachine, { lanes, openLanes = lanes, maxActive, maxOpen = 100 }: Pool): void {
  const { schedule, state } = task;
  // This runs after each input, and a wide plan has hundreds of works to count.
  if (!schedule.hasReady(openLanes) && !schedule.nextExpanding(lanes)) return;
  const open = state.works.filter((work) => lanes.includes(schedule.lane(work.stepId)));
  // An order that waits for a person counts as active, since nothing would hold it back once it is approved.
  const active = open.filter((work) => work.stage.at === 'order' || !blockerOf(work)).length;
  const room = Math.min(maxActive - active, Math.max(maxActive, maxOpen) - open.length);
  if (room > 0 && JSON.stringify(open.flatMap(waitsOf)).length > maxWaitingChars) return;
  for (let started = 0; started < room; started += 1) {
    const expanding = schedule.nextExpanding(lanes);
    // No new step starts while a replan waits, but a `forEach` step that has started goes on.
    const record = expanding ?? (state.replans.length === 0 ? schedule.takeReady(openLanes) : undefined);
    if (!record) break;
    if (expanding?.items) startItem(task, record, expanding.items);
    else startStep(task, record);
  }
}

export function startStep(task: TaskMachine, record: StepRecord): void {
  const { step } = record;
  const kind = kindOf(step);
  const isPlain = step.forEach === undefined && step.when === undefined && kind !== 'value';
  const stage: Stage = { at: kind === 'steps' ? 'round' : isPlain ? 'start' : 'open' };
  if (step.group !== undefined) {
    record.turn = 'running';
    const item = step.forEach === undefined ? currentItem(task.schedule.record(step.group)) : undefined;
    return void addWork(task, step.id, stage, item);
  }
  record.status = 'running';
  if (kind !== 'tool') task.log('step', `Step "${step.id}" started.`, { stepId: step.id, data: { status: 'running' } });
  addWork(task, step.id, stage).fresh = true;
}

function startItem(
  task: TaskMachine,
  { step, firstItem = 0 }: StepRecord,
  items: NonNullable<StepRecord['items']>,
): void {
  const item = firstItem + items.next++;
  passSkippedItems(items);
  addWork(task, step.id, { at: 'start' }, item);
}

export function addWork(task: TaskMachine, stepId: string, stage: Stage, item?: number): Work {
  const work: Work = { stepId, item, stage, startedAt: task.now(), failures: 0, tries: 0, deviations: [] };
  task.state.works.push(work);
  task.changed = true;
  return work;
}

/** The stage that follows once a step's `when` and `forEach` have been evaluated. */
export function stageAfterOpening(task: TaskMachine, { stepId }: Work, opened: OpenedStep): Stage {
  if (opened.skip) return { at: 'skipped' };
  if (opened.value) return { at: 'completed', value: opened.value };
  if (opened.items === undefined) return { at: 'start' };
  if (opened.items === 0) return { at: 'completed', value: { inline: [] } };
  const record = task.schedule.record(stepId);
  const refusal =
    kindOf(record.step) === 'instruction' && !record.hasRun && task.spendIteration(`run step "${stepId}"`);
  if (refusal) return { at: 'failed', reason: refusal };
  const { items: total, skipped = [] } = opened;
  record.items = { total, next: 0, done: 0, skipped: skipped.toReversed(), run: total - skipped.length };
  passSkippedItems(record.items);
  return { at: record.items.done === opened.items ? 'join' : 'expanded' };
}
