import type { Reason } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import { planRequestOf } from '../core/decisions/plan-approval.js';
import { adoptRevision, refuseReplan, whyNoPlanner } from '../core/decisions/replanning.js';
import type { ReplanRequest } from '../core/state.js';
import { reasonOf } from './activities.js';
import { progressOf } from './activity-inputs.js';
import type { Task } from './task.js';

/** Revises the unfinished steps. A caller's plan goes first. Otherwise the model revises once for all queued causes. */
export async function replan(task: Task): Promise<void> {
  const { state } = task;
  const withPlan = state.replans.find(({ plan }) => plan !== undefined);
  const requests = withPlan ? [withPlan] : [...state.replans];
  const reason = clip(requests.map((request) => request.reason).join('\n'), 4_000);
  const { cause } = requests[0] as ReplanRequest;
  for (const request of requests) request.started = true;
  task.enterPhase('planning', `Replan (${cause}): ${reason}`);

  const isFree = withPlan || requests.every((request) => request.cause === 'message');
  const refusal = isFree ? undefined : whyNoPlanner(task);
  const problem = refusal ?? (await revise(task, { cause, reason, plan: withPlan?.plan }));
  // A caller's plan also answers the failures that were waiting for one.
  state.replans = state.replans.filter(
    (request) => !requests.includes(request) && !(withPlan && !problem && request.otherwise),
  );
  if (problem) refuseReplan(task, requests, problem);
  if (!state.ending) task.enterPhase('executing', problem ? 'The plan stays as it was.' : 'The plan was revised.');
  task.changed = true;
}

async function revise(task: Task, request: ReplanRequest): Promise<Reason | undefined> {
  const { state } = task;
  const byModel = request.plan === undefined;
  const { cause, reason, plan } = request;
  const unapproved = planRequestOf(state) && true;
  const input = {
    ...(await progressOf(task)),
    position: `replan:${state.counts.replans}`,
    cause,
    reason,
    plan,
    unapproved,
  };
  let isIteration = byModel && cause !== 'message';
  try {
    const revised = await task.runWhenActive('revisePlan', input, { summary: 'Revise the plan' });
    adoptRevision(task, revised, byModel);
    return undefined;
  } catch (error) {
    const problem = reasonOf(error);
    isIteration &&= problem.code !== 'no_model' || task.profile.hasModel;
    return problem;
  } finally {
    state.counts.replans += 1;
    if (isIteration) state.counts.iterations += 1;
  }
}
