import { resultKey } from '../contracts/common.js';
import type { Revision } from '../contracts/model-activities.js';
import type { Reason } from '../errors.js';
import { canonicalJson } from '../json.js';
import { hasSent, isSatisfied, type ReplanRequest, type StepRecord, setValue, taintOfTask } from '../machine/state.js';
import { continuingSteps, isGroup } from '../plans/groups.js';
import type { Plan } from '../plans/plan.js';
import { soleReference } from '../plans/references.js';
import { fromModel, joinTaints } from '../plans/taint.js';
import { askAboutPlan } from './planning.js';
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

/** Whether there is a model is for the worker to say, since a deploy may have added one. */
export function whyNoPlanner(task: TaskMachine): Reason | undefined {
  return task.state.counts.iterations < task.limits.maxIterations ? undefined : task.spendIteration('revise the plan');
}

export function refuseReplan(task: TaskMachine, requests: ReplanRequest[], problem: Reason): void {
  task.log('refused', `The replan was refused. ${problem.message}`, { data: { code: problem.code } });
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
  if (byModel) state.planTaint = joinTaints([fromModel], taintOfTask(state), ...state.works.map(({ taint }) => taint));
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
  const open = state.steps.filter(({ status }) => status === 'running').map(({ step }) => step);
  const unchanged = continuingSteps(open, plan.steps);
  const continuing = new Map<string, StepRecord>();
  const finished: StepRecord[] = [];
  const withdrawn: string[] = [];
  for (const record of state.steps) {
    const { id } = record.step;
    if (record.status !== 'pending' && record.status !== 'running')
      finished.push(isSatisfied(record) ? record : { ...record, replaced: true });
    else if (unchanged.has(id)) continuing.set(id, record);
    else if (hasSent(state, record))
      finished.push({
        ...record,
        status: 'skipped',
        replaced: true,
        error: { code: 'withdrawn', message: 'A replan withdrew the step before it finished.' },
      });
    else if (!incoming.has(id)) withdrawn.push(id);
  }
  // What a round has left behind is no result.
  for (const { step, replaced } of finished)
    if (replaced && (step.group !== undefined || isGroup(step))) setValue(state, resultKey(step.id), { inline: null });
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
