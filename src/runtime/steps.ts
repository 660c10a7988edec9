// A large step would enter the history with every activity call, so it is stored and the workflow gets an outline.
import type { ForStep } from '../core/contracts/common.js';
import type { Answer, Background, Progress, StepProgress } from '../core/contracts/model-activities.js';
import { hasCode } from '../core/errors.js';
import { clip } from '../core/json.js';
import type { Plan, Step } from '../core/plans/plan.js';
import { dependenciesOf } from '../core/plans/references.js';
import { type StepOutline, stepsReadBy } from '../core/plans/taint.js';
import type { TaskContext } from './task-context.js';

const largeStepChars = 2_000;

async function outlineOf(task: TaskContext, step: Step): Promise<StepOutline> {
  if (JSON.stringify(step).length <= largeStepChars) return step;
  const stored = await task.store.artifacts.put(task.record.root, step);
  return {
    ...step,
    args: undefined,
    inputs: undefined,
    ...('instruction' in step && { instruction: clip(step.instruction, 200) }),
    ...('value' in step && { value: null }),
    ...('steps' in step && { initial: undefined, next: undefined }),
    forEach: Array.isArray(step.forEach) ? [] : step.forEach,
    requires: dependenciesOf(step),
    reads: stepsReadBy(step),
    stored,
  };
}

export async function storeLargeSteps<T extends object>(task: TaskContext, result: T & { plan?: Plan }): Promise<T> {
  if (!result.plan) return result;
  const steps: Step[] = [];
  for (const step of result.plan.steps) steps.push(await outlineOf(task, step));
  return { ...result, plan: { ...result.plan, steps } };
}

export async function loadLargeSteps<T extends object>(
  task: Pick<TaskContext, 'store'>,
  input: T & Partial<Pick<ForStep, 'step'> & Pick<Progress, 'steps'>>,
): Promise<T> {
  const whole = async (step: StepOutline): Promise<Step> =>
    step.stored ? task.store.artifacts.get<Step>(step.stored) : step;
  if (input.step) return { ...input, step: await whole(input.step) };
  if (!input.steps) return input;
  // An ending is recorded even by a restored store that has lost a step.
  const orOutline = (step: Step) => (error: unknown) =>
    'ending' in input && hasCode(error, 'artifact_missing') ? step : Promise.reject(error);
  const steps = await Promise.all(
    input.steps.map(async (entry) => ({ ...entry, step: await whole(entry.step).catch(orOutline(entry.step)) })),
  );
  return { ...input, steps };
}

/** Puts a person's large answers back in place of their references. */
export async function loadLargeAnswers<T extends object>(
  task: TaskContext,
  input: T & { background?: Background; answers?: Answer[] },
): Promise<T> {
  const whole = (answers: Answer[]): Promise<Answer[]> =>
    Promise.all(
      answers.map(async ({ question, answer, stored }) => ({
        question,
        answer: stored ? await task.load(stored) : answer,
      })),
    );
  const { background, answers } = input;
  if (background) return { ...input, background: { ...background, answers: await whole(background.answers) } };
  return answers ? { ...input, answers: await whole(answers) } : input;
}

export function isUnfinished({ status }: StepProgress): boolean {
  return status === 'pending' || status === 'waiting';
}

/** Whether the step has a result that a reference can use, if only null. */
export function hasResult({ step, status }: StepProgress): boolean {
  return status === 'completed' || status === 'skipped' || (status === 'failed' && step.onError === 'continue');
}

/** One line for the decision log, such as "Steps: 4 completed, 2 pending." */
export function progressSummary({ steps }: Progress): string {
  const counts = new Map<string, number>();
  for (const { status } of steps) counts.set(status, (counts.get(status) ?? 0) + 1);
  return `Steps: ${[...counts].map(([status, count]) => `${count} ${status}`).join(', ')}.`;
}
