import type { Revision } from '../../../core/contracts/model-activities.js';
import type { Reason } from '../../../core/errors.js';
import { canonicalJson } from '../../../core/json.js';
import type { Plan } from '../../../core/plans/plan.js';
import { soleReference } from '../../../core/plans/references.js';
import { hasReadUntrusted, hasSent, isSatisfied, type ReplanRequest, type StepRecord } from '../state.js';
import { askAboutPlan } from './plan-approval.js';
import type { TaskMachine } from './task-machine.js';

export const noModel: Reason = {
  code: 'no_model',
  message: 'The agent has no model to revise the plan. Send the new steps as `plan`, or set YNUO_MODEL.',
};

/** Queues a replan for the next step boundary. If a failure caused it and nobody can revise the plan, the task fails. */
export function requestReplan(task: TaskMachine, request: ReplanRequest): void {
  const { replans } = task.state;
  const planAtHand = replans.some(({ plan }) => plan !== undefined);
  const mayReplan = task.profile.hasModel && (task.limits.maxIterations > 0 || request.cause === 'message');
  if (request.otherwise && !mayReplan && !planAtHand) task.fail(request.otherwise);
  else replans.push(request);
  task.changed = true;
}

/** Asks for the rest of a partial plan. That is no failure, but the task can't be done without it. */
export function requestContinuation(task: TaskMachine): void {
  const otherwise = { code: 'plan_incomplete', message: 'The plan covered only the first part of the job.' };
  requestReplan(task, { cause: 'continue', reason: 'The results that the plan waited for are in.', otherwise });
}

export function whyNoPlanner(task: TaskMachine): Reason | undefined {
  // A deploy may have given the agent a model since the task began, and the worker refuses the replan if it hasn't.
  if (!task.profile.hasModel && !task.patched('lateModel')) return noModel;
  return task.state.counts.iterations < task.limits.maxIterations ? undefined : task.spendIteration('revise the plan');
}

export function refuseReplan(task: TaskMachine, requests: ReplanRequest[], problem: Reason): void {
  task.record('refused', `The replan was refused. ${problem.message}`, { data: { code: problem.code } });
  for (const request of requests) request.refusal = problem;
  const otherwise = requests.find((request) => request.otherwise)?.otherwise;
  if (!otherwise) return;
  const isCause = problem.code.startsWith('max_') || otherwise.code === 'plan_incomplete';
  const code = isCause ? problem.code : otherwise.code;
  task.fail({ code, message: `${otherwise.message} The plan could not be revised: ${problem.message}` });
}

export function adoptRevision(
  task: TaskMachine,
  { plan, needsAnswer, partial, messagesSeen, toApprove }: Revision,
  byModel: boolean,
): void {
  const { state } = task;
  if (byModel) state.planUntrusted = hasReadUntrusted(state);
  task.profile.hasModel ||= byModel;
  replaceUnfinished(task, plan);
  state.counts.revisions += 1;
  if (!state.plan) return;
  const keepsOutput = canonicalJson(plan.output) === canonicalJson(state.plan.output);
  // Words that the planner chose for its own steps may be untrue of a caller's.
  const isWorded = state.plan.byModel && typeof plan.output === 'string' && !soleReference(plan.output);
  state.plan.needsAnswer = needsAnswer ?? ((state.plan.needsAnswer || isWorded) && keepsOutput);
  Object.assign(state.plan, { goals: plan.goals, output: plan.output, byModel, partial });
  if (byModel) state.plan.messagesSeen = messagesSeen;
  if (state.plan.origin === 'mode') state.plan.origin = byModel ? 'model' : 'caller';
  askAboutPlan(task, toApprove);
}

/** Finished steps stay. A waiting step that the new plan repeats goes on waiting, and any other is withdrawn. */
function replaceUnfinished(task: TaskMachine, plan: Plan): void {
  const { state } = task;
  const incoming = new Map(plan.steps.map((step) => [step.id, step]));
  const continuing = new Map<string, StepRecord>();
  const finished: StepRecord[] = [];
  const withdrawn: string[] = [];
  for (const record of state.steps) {
    const { id } = record.step;
    if (record.status !== 'pending' && record.status !== 'running')
      finished.push(isSatisfied(record) ? record : { ...record, replaced: true });
    else if (record.status === 'running' && canonicalJson(incoming.get(id)) === canonicalJson(record.step))
      continuing.set(id, record);
    else if (hasSent(state, record))
      finished.push({
        ...record,
        status: 'skipped',
        replaced: true,
        error: { code: 'withdrawn', message: 'A replan withdrew the step before it finished.' },
      });
    else if (!incoming.has(id)) withdrawn.push(id);
  }
  state.works = state.works.filter((work) => continuing.has(work.stepId));
  state.steps = [
    ...finished.map((record) => ({ ...record, seen: true })),
    ...plan.steps.map((step): StepRecord => continuing.get(step.id) ?? { step, status: 'pending', revised: true }),
  ];
  state.counts.sinceReview = 0;
  state.draft = undefined;
  task.reschedule();
  const data = {
    revision: state.counts.revisions + 1,
    added: [...incoming.keys()].slice(0, 100),
    withdrawn: withdrawn.slice(0, 100),
  };
  task.log('plan', `The plan now has ${plan.steps.length} steps to go.`, { data });
}
