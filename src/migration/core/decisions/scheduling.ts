// Which steps and items start next.

import type { OpenedStep } from '../../../core/contracts/activities.js';
import { dependenciesOf } from '../../../core/plans/references.js';
import { passSkippedItems, type StepRecord } from '../state.js';
import { kindOf, type Lane } from '../step-kinds.js';
import { blockerOf, type Stage, type Work, waitsOf } from '../work.js';
import { planRequestOf } from './plan-approval.js';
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
    { lanes: ['instruction'], maxActive: capped(task, maxParallelTools, maxAtOnce.turns) },
    {
      lanes: ['agent'],
      openLanes: reviewing ? [] : undefined,
      maxActive: capped(task, maxParallelAgents, maxAtOnce.orders),
    },
    // Each wait starts with an activity, and too many of those at once make a workflow task too slow.
    { lanes: ['wait'], maxActive: 20, maxOpen: 1_000 },
  ];
}

export function toolCallLimit(task: TaskMachine): number {
  return capped(task, task.limits.maxParallelTools, maxAtOnce.tools);
}

function capped(task: TaskMachine, limit: number, cap: number): number {
  return limit > cap && task.patched('boundedPayloads') ? cap : limit;
}

/** Adds as much work to the state as the limits allow, and returns it for the workflow to run. */
export function startReadyWork(task: TaskMachine): Work[] {
  // A run that continued as new in the middle of a replan goes straight back to it.
  const mayStart = task.state.phase === 'executing' && !planRequestOf(task.state);
  return mayStart ? poolsOf(task).flatMap((pool) => fillPool(task, pool)) : [];
}

function fillPool(task: TaskMachine, { lanes, openLanes = lanes, maxActive, maxOpen = 100 }: Pool): Work[] {
  const { schedule, state } = task;
  const open = state.works.filter((work) => lanes.includes(schedule.lane(work.stepId)));
  // An order that waits for a person counts as active, since nothing would hold it back once it is approved.
  const active = open.filter((work) => work.stage.at === 'order' || !blockerOf(work)).length;
  const room = Math.min(maxActive - active, Math.max(maxActive, maxOpen) - open.length);
  if (room > 0 && JSON.stringify(open.flatMap(waitsOf)).length > maxWaitingChars && task.patched('boundedPayloads'))
    return [];
  const started: Work[] = [];
  while (started.length < room && !state.ending) {
    const expanding = schedule.nextExpanding(lanes);
    // No new step starts while a replan waits, but a `forEach` step that has started goes on.
    const record = expanding ?? (state.replans.length === 0 ? schedule.takeReady(openLanes) : undefined);
    if (!record) break;
    started.push(expanding?.items ? startItem(task, record.step.id, expanding.items) : startStep(task, record));
  }
  return started;
}

function startStep(task: TaskMachine, record: StepRecord): Work {
  const { step } = record;
  record.status = 'running';
  if (kindOf(step) !== 'tool')
    task.log('step', `Step "${step.id}" started.`, { stepId: step.id, data: { status: 'running' } });
  return addWork(task, step.id, { at: step.forEach === undefined && step.when === undefined ? 'start' : 'open' });
}

function startItem(task: TaskMachine, stepId: string, items: NonNullable<StepRecord['items']>): Work {
  const item = items.next++;
  passSkippedItems(items);
  return addWork(task, stepId, { at: 'start' }, item);
}

export function addWork(task: TaskMachine, stepId: string, stage: Stage, item?: number): Work {
  const { step, taint } = task.schedule.record(stepId);
  const untrusted =
    task.state.planUntrusted ||
    (task.state.sessionUntrusted && 'instruction' in step) ||
    (stage.at === 'join' && taint) ||
    dependenciesOf(step).some((id) => task.schedule.record(id).taint);
  const work: Work = { stepId, item, stage, startedAt: task.now(), failures: 0, tries: 0, deviations: [] };
  if (untrusted) work.untrusted = true;
  task.state.works.push(work);
  return work;
}

/** The stage that follows once a step's `when` and `forEach` have been evaluated. */
export function stageAfterOpening(task: TaskMachine, { stepId }: Work, opened: OpenedStep): Stage {
  if (opened.skip) return { at: 'skipped' };
  if (opened.items === undefined) return { at: 'start' };
  if (opened.items === 0) return { at: 'completed', value: { inline: [] } };
  const record = task.schedule.record(stepId);
  const refusal = kindOf(record.step) === 'instruction' && task.spendIteration(`run step "${stepId}"`);
  if (refusal) return { at: 'failed', reason: refusal };
  const { items: total, skipped = [] } = opened;
  record.items = { total, next: 0, done: 0, skipped: skipped.toReversed(), run: total - skipped.length };
  passSkippedItems(record.items);
  return { at: record.items.done === opened.items ? 'join' : 'expanded' };
}
