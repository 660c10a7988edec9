// What the planner's first reply comes to: a question, an answer, a mode or a checked plan.
import type { Answer, Background } from '../../core/contracts/model-activities.js';
import { clip, isObject } from '../../core/json.js';
import type { Goal, Mode, Step } from '../../core/plans/plan.js';
import { referencesIn } from '../../core/plans/references.js';
import { checkPlan, codeOfProblems, type PlanContext } from '../../define/plans/check-plan.js';
import { resolveReferences } from '../../platform/expressions/resolve.js';
import { lettersOf } from '../../runtime/prompts/sections.js';
import type { TaskContext } from '../../runtime/task-context.js';
import type { CodeReply } from './ask-planner.js';
import { compilePlan } from './code/compile-plan.js';
import type { CodeSetting } from './code/compiler.js';
import { type FinishedPlan, finishPlan } from './finish-plan.js';

export interface FirstPlanSetting {
  task: TaskContext;
  background: Background;
  context: PlanContext;
  code: CodeSetting;
}

export interface ModeChoice {
  mode: Mode;
  reason: string;
}

/** What the code says of the job, whether or not it is usable. */
export interface Analysis {
  goals: Goal[];
  reason: string;
  stepCount: number;
  verify: boolean;
  constraints: string[];
}

export type Outcome = { question: string } | { choice: ModeChoice; finished?: FinishedPlan; answer?: string };

export interface Reading {
  analysis: Analysis;
  /** Or the problems to send back. */
  outcome: Outcome | string[];
  /** If the plan stays unusable, a loop of reads may stand in for it. */
  isHarmless: boolean;
  /** Of the task's failure, if the plan stays unusable. */
  code?: string;
}

/** What a partial plan is expected to grow to. */
const stepsOfPartialPlan = 12;
const maxStepsForReact = 8;
const maxQuestions = 3;
const maxQuestionChars = 8_000;

export function mayAskAgain(answers: Answer[]): boolean {
  return answers.length < maxQuestions;
}

export async function readFirstPlan(setting: FirstPlanSetting, reply: CodeReply): Promise<Reading> {
  const { task, context, background } = setting;
  const compiled = compilePlan(reply.code, setting.code);
  const { plan, problems, partial, reason, verify } = compiled;
  const { steps, goals } = plan;
  const [first] = steps;
  const lone =
    steps.length === 1 && problems.length === 0 && first?.when === undefined && first?.forEach === undefined
      ? first
      : undefined;
  const stepCount = Math.max(steps.length, partial ? stepsOfPartialPlan : 1);
  const isHarmless = stepCount <= maxStepsForReact && !namesWrite(context, reply.code.join('\n'));
  const reading = (outcome: Reading['outcome']): Reading => ({
    analysis: { goals, reason, stepCount, verify, constraints: [] },
    outcome,
    isHarmless,
  });

  const question = lone && questionOf(lone);
  if (question) {
    const known = [
      await task.redactor.mask(task.record.goal),
      ...background.answers.map((earlier) => earlier.question),
    ];
    const isNew = mayAskAgain(background.answers) && !known.map(lettersOf).includes(lettersOf(question));
    return reading(isNew ? { question } : ['Ask no further question. Work with what is known.']);
  }
  const named = task.record.mode;
  if (steps.length === 0 && problems.length === 0) {
    const written =
      compiled.giveUp === undefined
        ? compiled.isWritten && plan.output
        : `${compiled.giveUp}\n<unmet>The planner gave up.</unmet>`;
    const answer = typeof written === 'string' ? plainWords(written) : reply.code.length === 0 && reply.answer;
    if (answer && !named)
      return reading({ choice: { mode: 'direct', reason: 'The planner answered, since no tool is needed.' }, answer });
    return reading([
      named
        ? 'This task needs code with at least one call.'
        : 'Write code with at least one call, or no code and an "answer".',
    ]);
  }
  if (lone && !named && !partial && 'instruction' in lone && !('agent' in lone) && !lone.output) {
    if (lone.tools?.length === 0)
      return reading({ choice: { mode: 'direct', reason: 'It takes one step and no tool.' } });
    if (!lone.tools) return reading({ choice: { mode: 'react', reason: 'Its steps are not known ahead.' } });
  }

  const hasOrders = steps.some((step) => 'agent' in step);
  const checked = await checkPlan(plan, context);
  const faults = [
    ...problems,
    ...(checked.ok || steps.length === 0 ? [] : checked.problems.map(({ message }) => message)),
    ...(named === 'team' && !hasOrders && !partial
      ? [`Give work to at least one of these agents: ${context.agents.join(', ')}.`]
      : []),
  ];
  if (!checked.ok) return { ...reading(faults), code: codeOfProblems(checked.problems) };
  if (faults.length > 0) return reading(faults);
  return reading({ choice: modeOf(setting, hasOrders), finished: finishPlan(task, checked.plan, compiled, context) });
}

function modeOf({ task, context }: FirstPlanSetting, hasOrders: boolean): ModeChoice {
  const { mode } = task.record;
  if (mode) return { mode, reason: 'The caller named the mode.' };
  return hasOrders && context.agents.some((name) => name !== 'self')
    ? { mode: 'team', reason: 'The work spans domains that members of the team cover.' }
    : { mode: 'plan', reason: 'The steps are known ahead, so a plan is cheaper than a loop.' };
}

function questionOf(step: Step): string | undefined {
  const asked =
    'wait' in step && isObject(step.wait) && 'question' in step.wait && plainWords(String(step.wait.question));
  return asked ? clip(asked.trim(), maxQuestionChars) : undefined;
}

/** The text with its braces restored, unless it holds a value that is known only later. */
function plainWords(text: string): string | undefined {
  const isPlain = referencesIn(text).every(
    ({ expression }) => typeof expression === 'object' && expression.kind === 'literal',
  );
  return isPlain
    ? String(resolveReferences(text, { steps: new Map(), inputs: {}, task: { startedAt: '' } }))
    : undefined;
}

function namesWrite({ tools }: PlanContext, written: string): boolean {
  const words = new Set(written.match(/[\w.-]+/g));
  return [...tools.values()].some(({ name, effect }) => effect !== 'read' && words.has(name));
}
