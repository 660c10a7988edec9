// What the planner's first reply comes to: a question, an answer, a mode or a checked plan.
import type { Background } from '../../core/contracts/model-activities.js';
import type { Json } from '../../core/json.js';
import type { Step } from '../../core/plan.js';
import { referencesIn } from '../../core/references.js';
import { checkPlan, type PlanContext } from '../../define/plans/check-plan.js';
import { validate } from '../../platform/schemas/schema.js';
import type { TaskContext } from '../../runtime/task-context.js';
import type { CodeReply } from './ask-planner.js';
import { chooseMode, isSmall, type ModeChoice, type ModeFacts } from './choose-mode.js';
import { compilePlan } from './code/compile-plan.js';
import type { CodeSetting } from './code/plan-builder.js';
import { candidateFrom, problemsOf } from './draft.js';
import { type FinishedPlan, finishCode, finishPlan } from './finish-plan.js';
import { isAgentIn } from './plan-context.js';
import { type PlannerReply, plannerReply, preparePlannerReply, questionOf } from './planner-reply.js';

export interface FirstPlanSetting {
  task: TaskContext;
  background: Background;
  context: PlanContext;
  code: CodeSetting;
}

export type Outcome = { question: string } | { choice: ModeChoice; finished?: FinishedPlan; answer?: string };

export interface Reading {
  analysis: PlannerReply;
  /** Or the problems to send back. */
  outcome: Outcome | string[];
  /** If the plan stays unusable, a loop of reads may stand in for it. */
  isHarmless: boolean;
}

/** What a partial plan is expected to grow to. */
const stepsOfPartialPlan = 12;

export async function readCodePlan(setting: FirstPlanSetting, reply: CodeReply): Promise<Reading> {
  const { task, context } = setting;
  const compiled = compilePlan(reply.code, setting.code);
  const { plan, problems, partial } = compiled;
  const { steps, goals } = plan;
  const [first] = steps;
  const isLone =
    steps.length === 1 && problems.length === 0 && first?.when === undefined && first?.forEach === undefined;
  const asked =
    isLone &&
    first &&
    'wait' in first &&
    typeof first.wait === 'object' &&
    'question' in first.wait &&
    first.wait.question;
  const question = asked && referencesIn(asked).length === 0 ? asked : '';
  const stepCount = Math.max(steps.length, partial ? stepsOfPartialPlan : 1);
  const stated = { goals, question, stepCount, reason: compiled.reason, forProgram: compiled.verify };
  const analysis = preparePlannerReply(stated as unknown as Json) as PlannerReply;
  const isHarmless = isSmall(analysis) && !namesWrite(context, reply.code.join('\n'));
  const reading = (outcome: Reading['outcome']): Reading => ({ analysis, outcome, isHarmless });

  if (question)
    return reading((await newQuestion(setting, analysis)) ?? ['Ask no further question. Work with what is known.']);
  const named = task.record.mode;
  if (steps.length === 0 && problems.length === 0) {
    const written = compiled.giveUp ?? (compiled.isWritten ? plan.output : undefined);
    const answer =
      typeof written === 'string' && referencesIn(written).length === 0
        ? written
        : reply.code.length === 0 && reply.answer;
    if (answer && !named)
      return reading({ choice: { mode: 'direct', reason: 'The planner answered, since no tool is needed.' }, answer });
    return reading([
      named
        ? 'This task needs code with at least one call.'
        : 'Write code with at least one call, or no code and an "answer".',
    ]);
  }
  if (isLone && !named && !partial && first && 'instruction' in first && !('agent' in first) && !first.output) {
    if (first.tools?.length === 0)
      return reading({ choice: { mode: 'direct', reason: 'It takes one step and no tool.' } });
    if (!first.tools) return reading({ choice: { mode: 'react', reason: 'Its steps are not known ahead.' } });
  }

  const hasOrders = stepsKindOf(steps) === 'workOrders';
  const checked = await checkPlan(plan, context);
  const faults = [
    ...problems,
    ...(checked.ok || steps.length === 0 ? [] : checked.problems.map(({ message }) => message)),
    ...(named === 'team' && !hasOrders && !partial ? [giveWork(context)] : []),
  ];
  if (!checked.ok || faults.length > 0) return reading(faults);
  const facts = { ...factsOf(setting), steps: hasOrders ? 'workOrders' : 'plan' } as const;
  return reading({
    choice: chooseMode({ ...analysis, stepsKnown: true }, facts),
    finished: finishCode(task, checked.plan, compiled, context),
  });
}

export async function readJsonPlan(setting: FirstPlanSetting, json: Json): Promise<Reading | string[]> {
  const valid = await validate(plannerReply, preparePlannerReply(json));
  if (!valid.ok) return valid.problems;
  const analysis = valid.value as PlannerReply;
  const isHarmless =
    isSmall(analysis) && !analysis.failureCostly && !namesWrite(setting.context, JSON.stringify(analysis.steps));
  return {
    analysis,
    isHarmless,
    outcome: (await newQuestion(setting, analysis)) ?? (await outcomeOfJson(setting, analysis)),
  };
}

async function outcomeOfJson(setting: FirstPlanSetting, reply: PlannerReply): Promise<Outcome | string[]> {
  const { context } = setting;
  const candidate = candidateFrom(reply, isAgentIn(context));
  const steps = stepsKindOf(candidate.plan.steps);
  const choice = chooseMode(reply, { ...factsOf(setting), steps });
  if (choice.mode === 'direct' || choice.mode === 'react') return { choice };
  if (steps === 'none') return [`This task needs steps, and no further question. ${choice.reason}`];
  if (choice.mode === 'team' && steps !== 'workOrders') return [giveWork(context)];

  const checked = await checkPlan(candidate.plan, context);
  if (!checked.ok || candidate.problems.length > 0) return problemsOf(candidate, checked);
  return { choice, finished: finishPlan(checked.plan, { tools: context.tools, marked: reply.outputIsAnswer }) };
}

async function newQuestion({ task, background }: FirstPlanSetting, reply: PlannerReply): Promise<Outcome | undefined> {
  const question = questionOf(reply, await task.redactor.mask(task.record.goal), background.answers);
  return question ? { question } : undefined;
}

function factsOf({ task, background, context }: FirstPlanSetting): Omit<ModeFacts, 'steps'> {
  return {
    named: task.record.mode,
    hasTools: task.offeredTools(background.droppedTools).length > 0,
    hasTeam: context.agents.some((name) => name !== 'self'),
  };
}

function stepsKindOf(steps: (Step | object)[]): ModeFacts['steps'] {
  if (steps.length === 0) return 'none';
  if (steps.some((step) => 'agent' in step)) return 'workOrders';
  return steps.length === 1 && steps.every((step) => 'instruction' in step) ? 'oneInstruction' : 'plan';
}

function namesWrite({ tools }: PlanContext, written: string): boolean {
  const words = new Set(written.match(/[\w.-]+/g));
  return [...tools.values()].some(({ name, effect }) => effect !== 'read' && words.has(name));
}

function giveWork({ agents }: PlanContext): string {
  return `Give work to at least one of these agents: ${agents.join(', ')}.`;
}
