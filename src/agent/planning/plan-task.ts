import type { Brief, ModelActivities, Planned } from '../../core/contracts/model-activities.js';
import { YnuoError } from '../../core/errors.js';
import { asText, clip } from '../../core/json.js';
import { planForMode } from '../../core/mode-plan.js';
import type { Plan } from '../../core/plan.js';
import { logDecision } from '../../runtime/log-decision.js';
import { rationaleFrom } from '../../runtime/reply-fields.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { matchTemplate } from '../memory/match-template.js';
import { escapeText } from './code/values.js';
import { logPlan } from './log-plan.js';
import { parseAndPlan } from './parse-and-plan.js';
import type { Analysis, ModeChoice } from './read-first-plan.js';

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
