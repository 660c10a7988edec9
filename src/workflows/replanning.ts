import type { Reason } from '../core/errors.js';
import { canonicalJson, clip } from '../core/json.js';
import type { Plan } from '../core/plan.js';
import { hasReadUntrusted, hasSent, isSatisfied, type ReplanRequest, type StepRecord } from '../core/state.js';
import { reasonOf } from './activities.js';
import { progressOf } from './activity-inputs.js';
import type { Task } from './task.js';

const noModel: Reason = {
  code: 'no_model',
  message: 'The agent has no model to revise the plan. Send the new steps as `plan`, or set YNUO_MODEL.',
};

/** Queues a replan for the next step boundary. Where none can follow a failure, the task ends at once. */
export function requestReplan(task: Task, request: ReplanRequest): void {
  const { replans } = task.state;
  const planAtHand = replans.some(({ plan }) => plan !== undefined);
  const mayReplan = task.profile.hasModel && task.limits.maxIterations > 0;
  if (request.otherwise && !mayReplan && !planAtHand) task.fail(request.otherwise);
  else replans.push(request);
  task.changed = true;
}

/** Revises the unfinished steps: with a caller's plan if one waits, and otherwise once for all causes together. */
export async function replan(task: Task): Promise<void> {
  const { state } = task;
  const brought = state.replans.find(({ plan }) => plan !== undefined);
  const requests = brought ? [brought] : [...state.replans];
  const reason = clip(requests.map((request) => request.reason).join('\n'), 4_000);
  const { cause } = requests[0] as ReplanRequest;
  task.enter('planning', `Replan (${cause}): ${reason}`);

  const refusal = brought ? undefined : whyNoPlanner(task);
  const problem = refusal ?? (await revise(task, { cause, reason, plan: brought?.plan }));
  // A caller's plan also answers the failures that were waiting for one.
  state.replans = state.replans.filter(
    (request) => !requests.includes(request) && !(brought && !problem && request.otherwise),
  );
  if (problem) refuse(task, requests, problem);
  if (!state.ending) task.enter('executing', problem ? 'The plan stays as it was.' : 'The plan was revised.');
  task.changed = true;
}

function whyNoPlanner(task: Task): Reason | undefined {
  if (!task.profile.hasModel) return noModel;
  return task.state.counts.iterations < task.limits.maxIterations ? undefined : task.spendIteration('revise the plan');
}

async function revise(task: Task, request: ReplanRequest): Promise<Reason | undefined> {
  const { state } = task;
  const byModel = request.plan === undefined;
  const { cause, reason, plan } = request;
  const input = { ...(await progressOf(task)), position: `replan:${state.counts.replans}`, cause, reason, plan };
  try {
    const revised = await task.act('revisePlan', input, { summary: 'Revise the plan' });
    if (byModel) state.planUntrusted = hasReadUntrusted(state);
    replaceUnfinished(task, revised.plan);
    state.counts.revisions += 1;
    if (state.plan)
      Object.assign(state.plan, {
        goals: revised.plan.goals,
        output: revised.plan.output,
        needsAnswer:
          revised.needsAnswer ??
          (state.plan.needsAnswer && canonicalJson(revised.plan.output) === canonicalJson(state.plan.output)),
        byModel,
      });
    if (state.plan?.origin === 'mode') state.plan.origin = byModel ? 'model' : 'caller';
    return undefined;
  } catch (error) {
    return reasonOf(error);
  } finally {
    state.counts.replans += 1;
    if (byModel) state.counts.iterations += 1;
  }
}

function refuse(task: Task, requests: ReplanRequest[], problem: Reason): void {
  task.note('refused', `The replan was refused. ${problem.message}`, { data: { code: problem.code } });
  const otherwise = requests.find((request) => request.otherwise)?.otherwise;
  if (!otherwise) return;
  const code = problem.code.startsWith('max_') ? problem.code : otherwise.code;
  task.fail({ code, message: `${otherwise.message} The plan could not be revised: ${problem.message}` });
}

/** Finished steps stay. A waiting step that the new plan repeats goes on waiting, and any other is withdrawn. */
function replaceUnfinished(task: Task, plan: Plan): void {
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
    ...finished,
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
