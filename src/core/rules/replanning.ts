// Revises the unfinished steps. A caller's plan goes first. Otherwise the model revises once for all queued causes.
import { planRequestOf } from '../decisions/planning.js';
import { adoptRevision, refuseReplan, whyNoPlanner } from '../decisions/replanning.js';
import type { Reason } from '../errors.js';
import { clip } from '../json.js';
import type { ReplanRequest, State } from '../machine/state.js';
import { callsOf } from '../machine/work.js';
import { progressOf } from './continuing.js';
import { releaseSlot } from './slots.js';
import { activityJob, type Task } from './task.js';

const owner = 'plan';

const revisePlan = activityJob<'revisePlan', { byModel: boolean; isIteration: boolean }>('revisePlan', {
  done(task, revision, { byModel, isIteration }) {
    const before = task.state.works;
    adoptRevision(task, revision, byModel);
    for (const work of before)
      if (!task.state.works.includes(work)) for (const call of callsOf(work)) releaseSlot(task, call);
    count(task, isIteration);
    endRevision(task);
  },
  failed(task, problem, { isIteration }) {
    if (task.state.ending) return;
    count(task, isIteration && (problem.code !== 'no_model' || task.profile.hasModel));
    endRevision(task, problem);
  },
});

export const replanningJobs = [revisePlan];

function count({ state }: Task, isIteration: boolean): void {
  state.counts.replans += 1;
  if (isIteration) state.counts.iterations += 1;
}

function nextRevision({ replans }: State): ReplanRequest & { requests: ReplanRequest[] } {
  const withPlan = replans.find(({ plan }) => plan !== undefined);
  const requests = withPlan ? [withPlan] : replans;
  const reason = clip(requests.map((request) => request.reason).join('\n'), 4_000);
  return { requests, reason, cause: (requests[0] as ReplanRequest).cause, plan: withPlan?.plan };
}

export function beginRevision(task: Task): void {
  const { cause, reason } = nextRevision(task.state);
  task.enterPhase('planning', `Replan (${cause}): ${reason}`);
}

export function revise(task: Task): void {
  const { state } = task;
  if (!state.plan || state.phase !== 'planning' || state.ending || task.isBusy(owner) || task.isDraining) return;
  if (state.replans.length === 0) return void task.enterPhase('executing', 'The plan stays as it was.');
  const { requests, cause, reason, plan } = nextRevision(state);
  const byModel = plan === undefined;
  const progress = (task.isActive || !byModel) && progressOf(task);
  if (!progress) return;
  for (const request of requests) request.started = true;
  const isFree = !byModel || requests.every((request) => request.cause === 'message');
  const refusal = isFree ? undefined : whyNoPlanner(task);
  if (refusal) return void endRevision(task, refusal);
  const position = `replan:${state.counts.replans}`;
  const input = { ...progress, position, cause, reason, plan, unapproved: planRequestOf(state) && true };
  const about = { byModel, isIteration: byModel && cause !== 'message' };
  task.run(owner, revisePlan, input, { summary: 'Revise the plan', stops: 'read', about });
}

function endRevision(task: Task, problem?: Reason): void {
  const { state } = task;
  const requests = state.replans.filter(({ started }) => started);
  // A caller's plan also answers the failures that were waiting for one.
  const answersFailures = !problem && requests.some(({ plan }) => plan !== undefined);
  state.replans = state.replans.filter(({ started, otherwise }) => !started && !(answersFailures && otherwise));
  for (const { update } of requests) task.reply(update, problem);
  if (problem) refuseReplan(task, requests, problem);
  if (!state.ending) task.enterPhase('executing', problem ? 'The plan stays as it was.' : 'The plan was revised.');
}
