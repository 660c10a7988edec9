import { passSkippedItems, type StepRecord } from '../core/state.js';
import type { Lane } from '../core/step-kinds.js';
import { kindOf } from '../core/step-kinds.js';
import { blockerOf, isRevisable } from '../core/work.js';
import { replan } from './replanning.js';
import { reviewIfDue, startReview } from './reviewing.js';
import type { Task } from './task.js';
import { runWork, startWork } from './work.js';

// Waiting work takes no slot, but it is carried in the state, which must fit a payload.
const openPerLane = 100;
const openWaits = 1_000;
/** Each wait starts with an activity, and too many of those at once make a workflow task too slow. */
const startingWaits = 20;

/** Picks up what the previous run left under way. */
export function resumeWork(task: Task): void {
  for (const work of task.state.works) void runWork(task, work);
  if (task.state.reviewing) startReview(task);
}

/** Starts each step as soon as what it needs is done, until none is left. */
export async function execute(task: Task): Promise<void> {
  const { state } = task;
  task.changed = true;
  for (;;) {
    await task.until(() => task.changed && task.mayAct());
    task.changed = false;
    reviewIfDue(task);
    admit(task);
    if (state.reviewing) continue;
    if (state.replans.length > 0 && state.works.every(isRevisable)) await replan(task);
    else if (state.works.length === 0) return task.enter('finalizing', 'No step is left to run.');
  }
}

function admit(task: Task): void {
  const { maxParallelTools, maxParallelAgents } = task.limits;
  const { reviewing, phase } = task.state;
  // A run that continued as new in the middle of a replan goes straight back to it.
  if (phase !== 'executing') return;
  fill(task, ['read', 'write'], maxParallelTools, reviewing ? ['read'] : undefined);
  fill(task, ['instruction'], maxParallelTools);
  fill(task, ['agent'], maxParallelAgents, reviewing ? [] : undefined);
  fill(task, ['wait'], startingWaits);
}

/** Starts work in lanes that share `slots`. New steps come only from `openLanes`, and none while a replan waits. */
function fill(task: Task, lanes: Lane[], slots: number, openLanes: Lane[] = lanes): void {
  const { schedule, state } = task;
  const open = state.works.filter((work) => lanes.includes(schedule.lane(work.stepId)));
  // An order that waits for a person stays open, since nothing would hold it back once it is approved.
  const active = open.filter((work) => work.stage.at === 'order' || !blockerOf(work)).length;
  for (
    let room = Math.min(slots - active, Math.max(slots, lanes[0] === 'wait' ? openWaits : openPerLane) - open.length);
    room > 0 && !state.ending;
  ) {
    const expanding = schedule.nextExpanding(lanes);
    const record = expanding ?? (state.replans.length === 0 ? schedule.takeReady(openLanes) : undefined);
    if (!record) return;
    if (expanding) startItem(task, record);
    else startStep(task, record);
    room -= 1;
  }
}

function startStep(task: Task, record: StepRecord): void {
  const { step } = record;
  record.status = 'running';
  if (kindOf(step) !== 'tool')
    task.log('step', `Step "${step.id}" started.`, { stepId: step.id, data: { status: 'running' } });
  startWork(task, step.id, step.forEach === undefined && step.when === undefined ? { at: 'start' } : { at: 'open' });
}

function startItem(task: Task, { step, items }: StepRecord): void {
  if (!items) return;
  const item = items.next++;
  passSkippedItems(items);
  startWork(task, step.id, { at: 'start' }, item);
}
