// What becomes of a step's result or failure. Rules decide first, and a model is asked only where they can't.

import type { Value } from '../contracts/common.js';
import type { Deviation, Judgement, Reflection, ReflectRequest } from '../contracts/model-activities.js';
import { toMilliseconds } from '../durations.js';
import type { Reason } from '../errors.js';
import { asText, clip } from '../json.js';
import { keepLatest } from '../machine/state.js';
import { type Stage, type StepFailure, type Verdict, type Work, workName } from '../machine/work.js';
import { criterionOf } from '../plans/step-kinds.js';
import { joinTaints } from '../plans/taint.js';
import { askQuestion } from './input-requests.js';
import { requestReplan } from './replanning.js';
import type { TaskMachine } from './task-machine.js';

const maxRepairs = 2;
const overdueFactor = 3;
/** Other arguments would change nothing about these, or would make another write than the one that was meant. */
const beyondRepair = [
  ...['unknown_outcome', 'stale_check', 'repeated_write'],
  ...['already_done', 'cap_exceeded', 'denied', 'rule_failed'],
];

export function isOverdue(task: TaskMachine, work: Work): boolean {
  const { expectedDuration } = task.schedule.record(work.stepId).step;
  return (
    expectedDuration !== undefined && task.now() - work.startedAt > overdueFactor * toMilliseconds(expectedDuration)
  );
}

export function addDeviation(task: TaskMachine, work: Work, { cause, impact, fix }: Deviation): void {
  const deviation = { stepId: work.stepId, cause: clip(cause, 600), impact: clip(impact, 400), fix: clip(fix, 600) };
  keepLatest(work.deviations, deviation, 5);
  keepLatest(task.state.deviations, deviation, 20);
  work.react?.unseen.push(deviation);
  task.log('deviation', deviation.cause, { stepId: work.stepId, data: deviation });
}

/** Takes a result that has passed the step's rules. A criterion in words or an assumption is still to be judged. */
export function acceptResult(task: TaskMachine, work: Work, value: Value, call?: StepFailure['call']): void {
  const { step } = task.schedule.record(work.stepId);
  const needsJudging = criterionOf(step) !== undefined || step.assumes !== undefined;
  work.stage = needsJudging ? { at: 'judge', value, call } : { at: 'completed', value };
}

export function applyJudgement(
  task: TaskMachine,
  work: Work,
  { value, call }: Stage & { at: 'judge' },
  judged: Judgement,
): void {
  if (judged.verdict === 'refused') {
    const { message } = judged;
    const fix = 'Answer again, and meet the criterion.';
    if (work.react) addDeviation(task, work, { cause: message, impact: 'The answer was not accepted.', fix });
    const applied = call && task.policy(call.tool).write;
    handleFailure(task, work, { reason: { code: 'check_failed', message }, call, wrong: true, applied });
    return;
  }
  if (judged.verdict === 'contradicts') {
    const message = `The result of step "${workName(work)}" contradicts what the plan assumed: ${judged.message}`;
    addDeviation(task, work, { cause: message, impact: 'The remaining steps may be wrong.', fix: 'Revise the plan.' });
    requestReplan(task, { cause: 'assumption', reason: message, otherwise: { code: 'assumption_failed', message } });
  }
  work.stage = { at: 'completed', value };
}

/** Chooses what follows a failure: another turn, reflection, or the end of the step. */
export function handleFailure(task: TaskMachine, work: Work, trouble: StepFailure): void {
  const { step } = task.schedule.record(work.stepId);
  const { reason } = trouble;
  const { reflectionThreshold, maxIterations } = task.limits;
  work.failures += 1;
  const mayReflect = task.profile.hasModel && task.state.counts.iterations < maxIterations;
  const repairsLeft = work.failures <= Math.max(maxRepairs, reflectionThreshold);
  if (work.react && repairsLeft) {
    work.stage = mayReflect && work.failures >= reflectionThreshold ? { at: 'reflect', trouble } : { at: 'turn' };
  } else if (work.react) {
    const message = `It could not go on after ${work.failures} failures in a row. The last: ${reason.message}`;
    work.stage = { at: 'failed', reason: { code: reason.code, message }, final: task.state.plan?.origin === 'mode' };
  } else {
    const final = reason.code === 'needs_approval';
    const isRepairable = 'tool' in step && (step.onError ?? 'fail') === 'fail' && !beyondRepair.includes(reason.code);
    const reflects = mayReflect && repairsLeft && isRepairable && !final;
    work.stage = reflects ? { at: 'reflect', trouble } : { at: 'failed', reason, final };
  }
}

/** A tool step's first wrong call only needs other arguments. Anything else gets a wider look. */
export function reflectionDepth(
  task: TaskMachine,
  work: Work,
  { wrong, reason }: StepFailure,
): ReflectRequest['depth'] {
  const isEarly = work.failures < task.limits.reflectionThreshold && !isOverdue(task, work);
  return !work.react && wrong && reason.code !== 'rejected' && isEarly ? 'repair' : 'process';
}

/** An instruction step takes another turn, and any other step fails. */
export function stageWithoutRepair(work: Work, { reason }: StepFailure): Stage {
  return work.react ? { at: 'turn' } : { at: 'failed', reason };
}

export function stageAfterReflection(task: TaskMachine, work: Work, trouble: StepFailure, reply: Reflection): Stage {
  const { reason } = trouble;
  const { fix } = reply.deviation;
  work.tries += 1;
  addDeviation(task, work, reply.deviation);
  if (reply.action === 'replan') {
    // A caller who named the mode wants no plan. A replan is counted as an iteration where it happens.
    const keepsMode = task.state.plan?.origin === 'mode' && task.state.brief?.named;
    return keepsMode ? stageWithoutRepair(work, trouble) : { at: 'failed', reason };
  }
  task.state.counts.iterations += 1;
  if (reply.action === 'ask') return { at: 'ask', prompt: askQuestion(task, reply.question, work.stepId), trouble };
  if (reply.action === 'give_up') {
    const message = `${reason.message} The agent gave up: ${fix}`;
    return { at: 'failed', reason: { code: reason.code, message }, final: true };
  }
  if (!reply.call || work.react) return stageWithoutRepair(work, trouble);
  const call = { ...reply.call, position: `repair.${work.tries}`, decision: `reflection: ${clip(fix, 200)}` };
  return { at: 'call', call };
}

/** The step's own failure comes first, since that is what people need to hear. */
export function stageAfterFailedReflection({ reason }: StepFailure, problem: Reason): Stage {
  const code = problem.code.startsWith('max_') ? problem.code : reason.code;
  const message = `${reason.message} Reflection failed too: ${problem.message}`;
  return { at: 'failed', reason: { code, message }, final: true };
}

/** A person's answer is the result of a wait step, or else what reflection needed to know. */
export function stageAfterAnswer(
  task: TaskMachine,
  work: Work,
  { prompt, trouble }: Stage & { at: 'ask' },
  verdict: Verdict | undefined,
): Stage {
  const question = prompt.wait.kind === 'question' ? prompt.wait.question : '';
  if (verdict?.kind !== 'question')
    return { at: 'failed', reason: { code: 'no_answer', message: `Nobody answered in time: ${question}` } };
  if (verdict.untrusted) work.taint = joinTaints(work.taint, ['a message']);
  if (!trouble) return { at: 'completed', value: verdict.stored ?? { inline: verdict.value } };
  keepLatest(task.state.answers, { question, answer: verdict.value, stored: verdict.stored }, 10);
  addDeviation(task, work, {
    cause: trouble.reason.message,
    impact: `A person was asked: ${question}`,
    fix: verdict.stored ? 'They gave a long answer.' : `They said: ${asText(verdict.value)}`,
  });
  // The person may have mended what made a call wrong.
  task.state.wrongCalls = [];
  work.failures = task.limits.reflectionThreshold;
  return work.react ? { at: 'turn' } : { at: 'reflect', trouble };
}
