// A task's way from its request to its first plan.
import { backgroundOf, snapshotOf } from '../decisions/activity-inputs.js';
import { askQuestion } from '../decisions/input-requests.js';
import { adoptPlan, applyPlanVerdict, planRequestOf } from '../decisions/planning.js';
import { deadlinePassed } from '../decisions/task-machine.js';
import { isObject } from '../json.js';
import type { InputRequest } from '../machine/work.js';
import { progressOf } from './continuing.js';
import { noteReset } from './logging.js';
import { activityJob, isDeferred, type Task } from './task.js';

const owner = 'plan';

const beginTask = activityJob('beginTask', {
  done(task, reply) {
    if (isDeferred(reply)) return;
    const { state } = task;
    const { planned, refusal, sessionUntrusted: _, isReset, ...begun } = reply;
    const { priority, interactive } = state.request;
    state.begun = begun;
    state.request = { agent: begun.profile.agent, priority: priority ?? undefined, interactive };
    task.reschedule();
    if (isReset) noteReset(task);
    task.moveTo('planning', 'The request is sound.');
    if (refusal) task.fail(refusal);
    else if (planned) adoptPlan(task, planned);
  },
  failed(task, reason) {
    if (reason.code === 'id_in_use') {
      task.state.isRepeat = true;
      task.commands.push({ type: 'publish', memo: { isRepeat: true } });
    }
    task.fail(reason);
  },
});

const planTask = activityJob<'planTask', { messages: number }>('planTask', {
  done(task, reply, { messages }) {
    const { state } = task;
    if (reply.kind !== 'question') adoptPlan(task, reply);
    // The question may be one that a message has answered meanwhile.
    else if ((state.messages ?? 0) === messages) state.prompt = askQuestion(task, reply.question);
  },
  failed: (task, reason) => task.fail(reason),
});

const saveCheckpoint = activityJob('saveCheckpoint');

export const planningJobs = [beginTask, planTask, saveCheckpoint];

/** Has the request checked, and reads the agent's limits and its tools' policies. */
export function begin(task: Task): void {
  const { request, startedAt, lineage, messageId, requestHash, run, begun, ending } = task.state;
  if (begun || ending || task.isBusy(owner)) return;
  // A command that came before any worker is taken first, unless a lost workflow task has already begun the task.
  if (task.state.counts.flights > 0 && !task.hasSynced()) return;
  task.state.counts.flights += 1;
  // These may take a download or a long copy, for which a workflow task must not be held open.
  const local = isObject(request) && !request.attachments && !request.rerun;
  const { firstRunId, cronSchedule } = run;
  const input = { request, firstRunId, startedAt, lineage, cronSchedule, messageId, requestHash };
  task.run(owner, beginTask, input, { summary: 'Check the request', local, deferrable: true });
}

export function enforceDeadline(task: Task): void {
  const { deadline } = task.profile;
  if (deadline !== undefined && !task.state.ending && task.hasReached(deadline)) task.fail(deadlinePassed(deadline));
}

/** Whether the request has its verdict, whole, or has expired. */
export function isSettled(task: Task, { verdict, wait }: InputRequest): boolean {
  if (verdict) return !verdict.isLarge;
  return wait.expiresAt !== undefined && task.hasReached(Date.parse(wait.expiresAt));
}

export function takePlanVerdict(task: Task): void {
  const request = planRequestOf(task.state);
  if (request && isSettled(task, request)) applyPlanVerdict(task, request.verdict);
}

/** Asks the planner until it gives a plan, and a person each question that it has. */
export function plan(task: Task): void {
  const { state } = task;
  const { prompt } = state;
  if (state.plan) return void keepCheckpoint(task);
  if (task.isBusy(owner) || (prompt && !isSettled(task, prompt))) return;
  if (prompt?.verdict?.kind === 'question' && prompt.wait.kind === 'question')
    state.answers.push({ question: prompt.wait.question, answer: prompt.verdict.value, stored: prompt.verdict.stored });
  state.prompt = undefined;
  if (!task.mayStart) return;
  const input = { position: `plan:${state.answers.length}`, background: backgroundOf(task), mayAsk: task.interactive };
  task.run(owner, planTask, input, { summary: 'Plan', stops: 'read', about: { messages: state.messages ?? 0 } });
}

/** The activities that make a plan also store it. A task that came with its plan has to do so itself. */
function keepCheckpoint(task: Task): void {
  const progress = task.state.lacksCheckpoint && !task.isBusy(owner) && progressOf(task);
  if (!progress) return;
  task.state.lacksCheckpoint = undefined;
  task.run(owner, saveCheckpoint, snapshotOf(task, progress), { summary: 'Store the plan' });
}
