import type { Background, Brief, ModelActivities, Planned } from '../../core/contracts/model-activities.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import { asText, clip } from '../../core/json.js';
import { type Plan, planForMode } from '../../core/plans/plan.js';
import type { PlanContext } from '../../define/plans/check-plan.js';
import { logDecision } from '../../runtime/log-decision.js';
import { rationaleFrom } from '../../runtime/models/ask-structured.js';
import type { Prompt } from '../../runtime/prompts/fit-prompt.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { AnswerStream } from '../answer/answer-stream.js';
import { matchTemplate } from '../memory/match-template.js';
import { askPlanner, type CodeReply, ReplyListener } from './ask-planner.js';
import { escapeText } from './code/values.js';
import { EarlyReads, mayReadEarly } from './early-reads.js';
import { logPlan } from './log-plan.js';
import { firstPlanRules } from './planner-prompt.js';
import { codeSettingOf, planContextOf, plannerPromptWith } from './planning-sections.js';
import {
  type Analysis,
  type FirstPlanSetting,
  type ModeChoice,
  mayAskAgain,
  type Outcome,
  type Reading,
  readFirstPlan,
} from './read-first-plan.js';

type PlanTask = ModelActivities['planTask'];

export async function planTask(
  task: TaskContext,
  { position, background, mayAsk }: Parameters<PlanTask>[0],
): ReturnType<PlanTask> {
  const matched = await matchTemplate(task, `${position}:template`);
  if (matched) {
    await logPlan(task, matched);
    return { kind: 'planned', ...matched };
  }

  const parsed = await parseAndPlan(task, background, position);
  const { reason, confidence } = rationaleFrom({ reason: parsed.reply.reason });
  const answered = background.answers.map(({ question, answer }) => `${question} ${asText(answer)}`);
  const observation = [...answered.slice(-1), task.record.goal].join('\n');
  const decided = { role: 'planner', by: 'model', thought: reason, observation, reason, confidence } as const;
  if ('question' in parsed) {
    const { question } = parsed;
    await logDecision(task, { position }, { ...decided, action: 'ask', input: { question } });
    if (mayAsk) return { kind: 'question', question };
    throw new YnuoError('needs_input', `The task needs an answer and may not ask. Add it to the goal: ${question}`);
  }

  const { choice, finished, answer, onlyTools } = parsed;
  const planned: Planned = finished
    ? { ...finished, origin: 'model' }
    : { plan: planWithoutSteps(choice, answer, onlyTools), origin: 'mode', needsAnswer: false };
  const steps = planned.plan.steps.map((step) => step.id);
  const chosen = { action: choice.mode, reason: `${choice.reason} ${reason}`, input: { steps } };
  await logDecision(task, { position }, { ...decided, ...chosen });
  await logPlan(task, planned);
  const goal = clip(await task.redactor.mask(task.record.goal), 200);
  return { kind: 'planned', ...planned, brief: briefOf(task, parsed.reply, choice, steps.length, goal) };
}

/** The plan of a job for which the planner wrote no steps: its own answer, or the one step of a mode. */
function planWithoutSteps({ mode }: ModeChoice, answer: string | undefined, tools: string[] | undefined): Plan {
  if (answer !== undefined) return { steps: [], output: escapeText(answer) };
  const plan = planForMode(mode === 'direct' ? 'direct' : 'react');
  return tools ? { steps: plan.steps.map((step) => ({ ...step, tools })) } : plan;
}

function briefOf(task: TaskContext, reply: Analysis, { mode, reason }: ModeChoice, steps: number, goal: string): Brief {
  const { observer, output } = task.agent.definition;
  const goals = reply.goals.slice(0, 20).map(({ text }) => clip(text, 400));
  return {
    summary: goal,
    goals,
    constraints: reply.constraints,
    mode,
    reason,
    estimatedSteps: Math.max(reply.stepCount, steps),
    named: task.record.mode !== undefined,
    observed: task.record.path === '' && observer !== false && (output !== undefined || reply.verify),
  };
}

/** `onlyTools` is set where a loop of reads stands in for a plan that stayed unusable. */
type Parsed = { reply: Analysis; onlyTools?: string[] } & Outcome;

/** One model call that plans, answers or asks, with at most two repairs. */
async function parseAndPlan(task: TaskContext, background: Background, position: string): Promise<Parsed> {
  const { mode, path, goal, agent } = task.record;
  const context = planContextOf(task, background, { author: 'model' });
  if (mode === 'team' && context.agents.length === 0) {
    const message = `The agent "${agent}" has no team to give work to. Give it one, or name another mode.`;
    throw new YnuoError('invalid_request', message);
  }
  const code = codeSettingOf(task, context, background.answers.length > 0 ? background.now : undefined, [
    { id: 'goal', text: clip(await task.redactor.mask(goal), 200) },
  ]);
  const setting = { task, background, context, code };
  const reads = new EarlyReads(task, { context, code, enabled: mayReadEarly(task) });
  const streamsAnswer = path === '' && !mode && !task.agent.definition.output;
  const listener = new ReplyListener(reads, streamsAnswer ? new AnswerStream(task) : undefined);
  let latest: Reading | undefined;
  let parsed: Parsed | undefined;
  const interpret = async (written: CodeReply): Promise<Parsed | string[]> => {
    latest = await readFirstPlan(setting, written);
    return Array.isArray(latest.outcome) ? latest.outcome : { reply: latest.analysis, ...latest.outcome };
  };
  try {
    parsed = await askPlanner(
      task,
      { role: 'planner', position, purpose: 'plan' },
      { prompt: await promptFor(task, background, position, context), listener, interpret },
    );
    return parsed;
  } catch (error) {
    if (!hasCode(error, 'unusable_reply')) throw error;
    if (mode || !latest?.isHarmless) {
      throw new YnuoError(latest?.code ?? 'invalid_plan', `The model wrote no usable plan. ${error.message}`, {
        cause: error,
      });
    }
    return readsAlone(setting, latest.analysis, error.message);
  } finally {
    const chosen = parsed && 'choice' in parsed ? parsed : undefined;
    await reads.close(chosen?.finished?.plan.steps);
    await listener.finish(chosen?.answer);
  }
}

/** A model that can't plan a job is not left to improvise its writes. */
function readsAlone({ task, background }: FirstPlanSetting, reply: Analysis, cause: string): Parsed {
  const offered = task.offeredTools(background.droppedTools);
  const onlyTools = offered.filter(({ effect }) => effect === 'read').map(({ name }) => name);
  const reason = `The job is small, and its plan stayed unusable, so it goes on with reads alone: ${clip(cause, 400)}`;
  const choice = { mode: 'react', reason } as const;
  if (onlyTools.length === offered.length) return { reply, choice };
  const limit = 'You can only read. If the request asks for a change, say plainly that it was not made.';
  return { reply: { ...reply, constraints: [...reply.constraints, limit] }, choice, onlyTools };
}

async function promptFor(
  task: TaskContext,
  background: Background,
  position: string,
  { agents }: PlanContext,
): Promise<Prompt> {
  const { goal, mode } = task.record;
  const rules = firstPlanRules({ mayAsk: mayAskAgain(background.answers), named: mode });
  return plannerPromptWith(task, { background, position, need: goal, agents }, [
    { title: 'Your job', value: rules, isVital: true },
  ]);
}
