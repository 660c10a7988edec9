// Asks a model to judge a result, or to reflect on a failure.
import { backgroundOf, stepInput } from '../core/decisions/activity-inputs.js';
import {
  applyJudgement,
  reflectionDepth,
  stageAfterFailedReflection,
  stageAfterReflection,
  stageWithoutRepair,
} from '../core/decisions/recovery.js';
import { type Stage, type StepFailure, type Work, workName } from '../core/work.js';
import { reasonOf } from './activities.js';
import type { Task } from './task.js';

export async function judge(task: Task, work: Work, stage: Stage & { at: 'judge' }): Promise<void> {
  const position = `${workName(work)}:judge:${work.tries}:${work.react?.round ?? 0}`;
  const input = { ...stepInput(task, work), position, value: stage.value };
  const judged = await task.runWhenActive('judgeResult', input, { summary: `${workName(work)}: judge` });
  applyJudgement(task, work, stage, judged);
}

export async function reflect(task: Task, work: Work, trouble: StepFailure): Promise<void> {
  if (task.state.counts.iterations >= task.limits.maxIterations) {
    work.stage = stageWithoutRepair(work, trouble);
    return;
  }
  const input = {
    ...stepInput(task, work),
    position: `${workName(work)}:reflect:${work.tries}`,
    background: backgroundOf(task),
    depth: reflectionDepth(task, work, trouble),
    trouble: trouble.reason,
    call: trouble.call,
    applied: trouble.applied,
    deviations: work.deviations,
    mayAsk: task.interactive,
  };
  try {
    const reflection = await task.runWhenActive('reflect', input, { summary: `${workName(work)}: reflect` });
    work.stage = stageAfterReflection(task, work, trouble, reflection);
  } catch (error) {
    work.stage = stageAfterFailedReflection(trouble, reasonOf(error));
  }
}
