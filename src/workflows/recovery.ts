// What becomes of a result or a failure: rules decide first, and a model only where they can't.
import { criterionOf } from '../core/acceptance.js';
import type { Deviation } from '../core/contracts/judgement.js';
import type { Value } from '../core/contracts/values.js';
import { toMilliseconds } from '../core/durations.js';
import { clip } from '../core/json.js';
import { keepLatest } from '../core/state.js';
import { nameOf, type Stage, type Trouble, type Work } from '../core/work.js';
import { reasonOf } from './activities.js';
import { backgroundOf, stepInput } from './activity-inputs.js';
import { question } from './human-input.js';
import { requestReplan } from './replanning.js';
import type { Task } from './task.js';

const maxRepairs = 2;
const overdueFactor = 3;

export function isOverdue(task: Task, work: Work): boolean {
  const { expectedDuration } = task.schedule.record(work.stepId).step;
  return (
    expectedDuration !== undefined && Date.now() - work.startedAt > overdueFactor * toMilliseconds(expectedDuration)
  );
}

export function noteDeviation(task: Task, work: Work, { cause, impact, fix }: Deviation): void {
  const deviation = { stepId: work.stepId, cause: clip(cause, 600), impact: clip(impact, 400), fix: clip(fix, 600) };
  keepLatest(work.deviations, deviation, 5);
  keepLatest(task.state.deviations, deviation, 20);
  work.react?.unseen.push(deviation);
  task.log('deviation', deviation.cause, { stepId: work.stepId, data: deviation });
}

/** Takes a result that has passed the step's rules. */
export function accept(task: Task, work: Work, value: Value, call?: Trouble['call']): void {
  const { step } = task.schedule.record(work.stepId);
  const needsJudging = criterionOf(step) !== undefined || step.assumes !== undefined;
  work.stage = needsJudging ? { at: 'judge', value, call } : { at: 'completed', value };
}

export async function judge(task: Task, work: Work, { value, call }: Stage & { at: 'judge' }): Promise<void> {
  const position = `${nameOf(work)}:judge:${work.tries}:${work.react?.round ?? 0}`;
  const judged = await task.act(
    'judgeResult',
    { ...stepInput(task, work), position, value },
    { summary: `${nameOf(work)}: judge` },
  );
  if (judged.verdict === 'refused') {
    const reason = { code: 'check_failed', message: judged.message };
    if (work.react)
      noteDeviation(task, work, {
        cause: judged.message,
        impact: 'The answer was not accepted.',
        fix: 'Answer again, and meet the criterion.',
      });
    return recover(task, work, { reason, call, wrong: true, applied: call && task.policy(call.tool).write });
  }
  if (judged.verdict === 'contradicts') {
    const message = `The result of step "${nameOf(work)}" contradicts what the plan assumed: ${judged.message}`;
    noteDeviation(task, work, { cause: message, impact: 'The remaining steps may be wrong.', fix: 'Revise the plan.' });
    requestReplan(task, { cause: 'assumption', reason: message, otherwise: { code: 'assumption_failed', message } });
  }
  work.stage = { at: 'completed', value };
}

/** Chooses the way on after a failure: another round, reflection, or the end of the step. */
export function recover(task: Task, work: Work, trouble: Trouble): void {
  const { step } = task.schedule.record(work.stepId);
  const { reason } = trouble;
  const { reflectionThreshold, maxIterations } = task.limits;
  work.failures += 1;
  const mayReflect = task.profile.hasModel && task.state.counts.iterations < maxIterations;
  const repairsLeft = work.failures <= Math.max(maxRepairs, reflectionThreshold);
  if (work.react && repairsLeft) {
    const reflects = mayReflect && work.failures >= reflectionThreshold;
    work.stage = reflects ? { at: 'reflect', trouble } : { at: 'turn' };
  } else if (work.react) {
    const message = `It could not go on after ${work.failures} failures in a row. The last: ${reason.message}`;
    work.stage = { at: 'failed', reason: { code: reason.code, message }, final: task.state.plan?.origin === 'mode' };
  } else {
    const final = reason.code === 'needs_approval';
    const reflects =
      mayReflect &&
      repairsLeft &&
      'tool' in step &&
      (step.onError ?? 'fail') === 'fail' &&
      !final &&
      reason.code !== 'unknown_outcome';
    work.stage = reflects ? { at: 'reflect', trouble } : { at: 'failed', reason, final };
  }
}

export async function reflect(task: Task, work: Work, trouble: Trouble): Promise<void> {
  const { reason, call, wrong, applied } = trouble;
  const mereRepair =
    !work.react &&
    wrong &&
    reason.code !== 'rejected' &&
    work.failures < task.limits.reflectionThreshold &&
    !isOverdue(task, work);
  const input = {
    ...stepInput(task, work),
    position: `${nameOf(work)}:reflect:${work.tries}`,
    background: backgroundOf(task),
    depth: mereRepair ? ('repair' as const) : ('process' as const),
    ...{ trouble: reason, call, applied, deviations: work.deviations, mayAsk: task.interactive },
  };
  const goOn: Stage = work.react ? { at: 'turn' } : { at: 'failed', reason };
  if (task.state.counts.iterations >= task.limits.maxIterations) {
    work.stage = goOn;
    return;
  }
  try {
    const reflection = await task.act('reflect', input, { summary: `${nameOf(work)}: reflect` });
    work.tries += 1;
    noteDeviation(task, work, reflection.deviation);
    // A caller who named the mode wants no plan. The replan itself is counted where it happens.
    const keepsMode = task.state.plan?.origin === 'mode' && task.state.brief?.named;
    if (reflection.action !== 'replan') task.state.counts.iterations += 1;
    if (reflection.action === 'ask') {
      work.stage = { at: 'ask', prompt: question(task, reflection.question, work.stepId), trouble };
    } else if (reflection.action === 'give_up') {
      work.stage = {
        at: 'failed',
        reason: { code: reason.code, message: `${reason.message} The agent gave up: ${reflection.deviation.fix}` },
        final: true,
      };
    } else if (reflection.action === 'replan') {
      work.stage = keepsMode ? goOn : { at: 'failed', reason };
    } else if (reflection.call && !work.react) {
      work.stage = {
        at: 'call',
        call: {
          ...reflection.call,
          position: `repair.${work.tries}`,
          decision: `reflection: ${clip(reflection.deviation.fix, 200)}`,
        },
      };
    } else {
      work.stage = goOn;
    }
  } catch (error) {
    // The step's own failure is what people need to hear first.
    const problem = reasonOf(error);
    const code = problem.code.startsWith('max_') ? problem.code : reason.code;
    work.stage = {
      at: 'failed',
      reason: { code, message: `${reason.message} Reflection failed too: ${problem.message}` },
      final: true,
    };
  }
}
