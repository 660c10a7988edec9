import type { Background } from '../../core/contracts/model-activities.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import { checkPlan, type PlanContext } from '../../define/plans/check-plan.js';
import { toJsonSchema } from '../../platform/schemas/schema.js';
import { askStructuredFitted } from '../../runtime/fit-prompt.js';
import { languageRule } from '../../runtime/language.js';
import { requestSections } from '../../runtime/prompt-sections.js';
import type { Prompt } from '../../runtime/render-prompt.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { recall } from '../memory/recall.js';
import { chooseMode, isSmall, type ModeChoice, type ModeFacts } from './choose-mode.js';
import { type Candidate, candidateFrom, problemsOf } from './draft.js';
import { type FinishedPlan, finishPlan } from './finish-plan.js';
import { isAgentIn, planContextOf } from './plan-context.js';
import { mayAskAgain, type PlannerReply, plannerReply, preparePlannerReply, questionOf } from './planner-reply.js';
import { capabilitySections } from './planning-sections.js';
import { plannerPrompt } from './prompts/planner.js';

type Outcome = { question: string } | { choice: ModeChoice; finished?: FinishedPlan };

/** One model call that parses and plans, with at most two repairs. */
export async function parseAndPlan(
  task: TaskContext,
  background: Background,
  position: string,
): Promise<{ reply: PlannerReply } & Outcome> {
  const context = planContextOf(task, background, { author: 'model' });
  if (task.record.mode === 'team' && context.agents.length === 0) {
    const message = `The agent "${task.record.agent}" has no team to give work to. Give it one, or name another mode.`;
    throw new YnuoError('invalid_request', message);
  }
  const prompt = await promptFor(task, background, position, context);
  let latest: PlannerReply | undefined;
  try {
    const reply = await askStructuredFitted(
      task,
      { role: 'planner', position, purpose: 'plan' },
      {
        prompt,
        replyTokens: 3_000,
        name: 'plan',
        schema: plannerReply,
        prepare: preparePlannerReply,
        repairs: 2,
        check: async (candidate) => {
          latest = candidate;
          const outcome = await outcomeOf(task, background, context, candidate);
          return Array.isArray(outcome) ? outcome : [];
        },
      },
    );
    return { reply, ...((await outcomeOf(task, background, context, reply)) as Outcome) };
  } catch (error) {
    if (!hasCode(error, 'unusable_reply')) throw error;
    // A model that can't plan a costly job is not left to improvise it.
    if (task.record.mode || !latest || !isSmall(latest) || latest.failureCostly) {
      throw new YnuoError('invalid_plan', `The model wrote no usable plan. ${error.message}`, { cause: error });
    }
    const reason = `The job is small, and its plan stayed unusable: ${clip(error.message, 400)}`;
    return { reply: latest, choice: { mode: 'react', reason } };
  }
}

/** Turns a reply into a question, a mode or a checked plan. Otherwise returns the problems to send back. */
async function outcomeOf(
  task: TaskContext,
  { answers, droppedTools }: Background,
  context: PlanContext,
  reply: PlannerReply,
): Promise<Outcome | string[]> {
  const question = questionOf(reply, await task.redactor.mask(task.record.goal), answers);
  if (question) return { question };

  const candidate = candidateFrom(reply, isAgentIn(context));
  const steps = stepsKindOf(candidate);
  const choice = chooseMode(reply, {
    named: task.record.mode,
    hasTools: task.offeredTools(droppedTools).length > 0,
    hasTeam: context.agents.some((name) => name !== 'self'),
    steps,
  });
  if (choice.mode === 'direct' || choice.mode === 'react') return { choice };
  if (steps === 'none') return [`This task needs steps, and no further question. ${choice.reason}`];
  if (choice.mode === 'team' && steps !== 'workOrders') {
    return [`Give work to at least one of these agents: ${context.agents.join(', ')}.`];
  }

  const checked = await checkPlan(candidate.plan, context);
  if (!checked.ok || candidate.problems.length > 0) return problemsOf(candidate, checked);
  return { choice, finished: finishPlan(checked.plan, { tools: context.tools, marked: reply.outputIsAnswer }) };
}

function stepsKindOf({ plan: { steps } }: Candidate): ModeFacts['steps'] {
  if (steps.length === 0) return 'none';
  if (steps.some((step) => 'agent' in step)) return 'workOrders';
  return steps.length === 1 && steps.every((step) => 'instruction' in step) ? 'oneInstruction' : 'plan';
}

async function promptFor(
  task: TaskContext,
  background: Background,
  position: string,
  { agents }: PlanContext,
): Promise<Prompt> {
  const { goal, mode } = task.record;
  const { output } = task.agent.definition;
  const { session, notes } = await recall(task, goal);
  return {
    system: plannerPrompt({
      hasAgents: agents.length > 0,
      mayAsk: mayAskAgain(background.answers),
      named: mode,
      language: languageRule(goal),
    }),
    sections: [
      ...(await capabilitySections(task, { background, position, need: goal, agents })),
      { title: 'Notes from earlier tasks', value: notes.join('\n') || undefined, data: true },
      { title: 'Earlier in this session', value: session.join('\n') || undefined, data: true },
      { title: 'The answer will need these fields', value: output && toJsonSchema(output, 'input'), maxTokens: 500 },
      ...requestSections(task, background),
    ],
  };
}
