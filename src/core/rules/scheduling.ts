// Starts each step as soon as what it needs is done, until a replan is due or no step is left.
import { replanForMessages } from '../decisions/messages.js';
import { planRequestOf } from '../decisions/planning.js';
import { requestContinuation } from '../decisions/replanning.js';
import { startReadyWork } from '../decisions/scheduling.js';
import { callsOf, isRevisable, type Work } from '../machine/work.js';
import { hasLocalWrites, probeNextStep, wantsProbe } from './local-calls.js';
import { beginRevision } from './replanning.js';
import { reviewIfDue } from './reviewing.js';
import { releaseSlot } from './slots.js';
import type { Task } from './task.js';
import { isInFlight } from './work-jobs.js';

export function execute(task: Task): void {
  const { state } = task;
  if (state.phase !== 'executing' || state.ending || task.isDraining) return;
  if (task.isActive) replanForMessages(task);
  if (state.replans.length > 0) takeBackFreshSteps(task);
  else state.probed = undefined;
  if (task.isActive) {
    reviewIfDue(task);
    startReadyWork(task);
  }
  if (state.replans.length > 0) {
    if (task.isActive && !planRequestOf(state)) probeNextStep(task);
    if (isAtBoundary(task)) beginRevision(task);
  } else if (task.isActive && state.works.length === 0 && !planRequestOf(state)) finish(task);
}

/** No new step starts while a replan waits, not even one that was chosen just before the replan was taken. */
function takeBackFreshSteps(task: Task): void {
  const { state, schedule } = task;
  const isUntouched = (work: Work): boolean =>
    work.fresh === true && !isInFlight(task, work) && !wantsProbe(task, schedule.record(work.stepId));
  for (const work of state.works.filter(isUntouched)) {
    for (const call of callsOf(work)) releaseSlot(task, call);
    if (work.stage.at === 'turn') state.counts.iterations -= 1;
    state.works.splice(state.works.indexOf(work), 1);
    schedule.record(work.stepId).status = 'pending';
    schedule.makeReady(work.stepId);
    // The log may have it as running.
    if (work.stage.at !== 'call') state.logged.steps.push([work.stepId, '']);
  }
}

/** Open work only waits, so a replan may withdraw it. A caller's plan needs no model, so a pause doesn't hold it. */
function isAtBoundary(task: Task): boolean {
  const { works, reviewing, replans, steps } = task.state;
  if (reviewing || !works.every(isRevisable)) return false;
  if (task.isActive) return true;
  const hasItemsLeft = steps.some(
    ({ step, status, items }) => status === 'running' && items && items.next < items.total && !('steps' in step),
  );
  return replans.some(({ plan }) => plan !== undefined) && !hasItemsLeft && !hasLocalWrites(task);
}

function finish(task: Task): void {
  const { plan, reviewing, steps } = task.state;
  // The answer is written beside a review, unless that holds steps back.
  if (reviewing && (plan?.partial || steps.some(({ status }) => status === 'pending' || status === 'running'))) return;
  if (plan?.partial) requestContinuation(task);
  else task.enterPhase('finalizing', 'No step is left to run.');
}
