import { z } from 'zod';
import type { Positioned } from '../../core/contracts/common.js';
import type { Progress, ReplanCause } from '../../core/contracts/model-activities.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import { clip, type Json } from '../../core/json.js';
import type { Goal, Plan } from '../../core/plan.js';
import type { PlanContext } from '../../define/plans/check-plan.js';
import { askStructuredFitted } from '../../runtime/fit-prompt.js';
import { languageRule } from '../../runtime/language.js';
import { deviationsSection, finishedSection, requestSections, stepPurpose } from '../../runtime/prompt-sections.js';
import type { Prompt } from '../../runtime/render-prompt.js';
import { objectFrom, type Rationale, rationaleFrom, sentence } from '../../runtime/reply-fields.js';
import { isUnfinished } from '../../runtime/step-progress.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { rootStepOf } from '../effects/report.js';
import { candidateFrom, draftFields, draftFrom, draftGoals, problemsOf } from './draft.js';
import { type FinishedPlan, finishPlan } from './finish-plan.js';
import { withFreshIds } from './fresh-ids.js';
import { isAgentIn, planContextOf } from './plan-context.js';
import { capabilitySections, writesSection } from './planning-sections.js';
import { replannerPrompt } from './prompts/replanner.js';
import { checkRevision, keptSteps, mergeGoals, takenSteps } from './revision-rules.js';

type Revision = Progress & Positioned & { cause: ReplanCause; reason: string };

const maxWritesShown = 50;

const revisionReply = z.object({
  reason: sentence,
  giveUp: z.boolean(),
  goals: draftGoals,
  ...draftFields,
  confidence: z.number(),
});

type Reply = z.infer<typeof revisionReply>;

/** `finished` is absent where the model gives up. */
export async function reviseByModel(
  task: TaskContext,
  input: Revision,
): Promise<Rationale & { finished?: FinishedPlan }> {
  const kept = keptSteps(input).map(({ step }) => step);
  const context = planContextOf(task, input.background, { author: 'model', kept });
  const prompt = await promptFor(task, input, context);
  const check = async (reply: Reply): Promise<string[]> => {
    const outcome = reply.giveUp ? [] : await planOf(task, input, context, reply);
    return Array.isArray(outcome) ? outcome : [];
  };
  try {
    const reply = await askStructuredFitted(
      task,
      { role: 'planner', position: input.position, purpose: 'replan' },
      { prompt, replyTokens: 3_000, name: 'plan', schema: revisionReply, prepare, check, repairs: 2 },
    );
    const { reason, confidence, giveUp } = reply;
    if (giveUp) return { reason, confidence };
    return { reason, confidence, finished: (await planOf(task, input, context, reply)) as FinishedPlan };
  } catch (error) {
    if (!hasCode(error, 'unusable_reply')) throw error;
    throw new YnuoError('invalid_plan', `The model wrote no usable revision. ${error.message}`, { cause: error });
  }
}

function prepare(raw: Json): Json {
  const reply = objectFrom(raw);
  return { giveUp: reply.giveUp === true, ...draftFrom(reply), ...rationaleFrom(reply) };
}

async function planOf(
  task: TaskContext,
  input: Revision,
  context: PlanContext,
  reply: Reply,
): Promise<FinishedPlan | string[]> {
  const goals = mergeGoals(goalsOf(task, input), reply.goals);
  const candidate = candidateFrom({ ...reply, goals }, isAgentIn(context));
  const plan = withFreshIds(candidate.plan as unknown as Plan, takenSteps(input));
  if (plan.steps.length === 0 && input.cause === 'failure') {
    return ['A step has failed. Give new steps that make up for it, or set "giveUp".'];
  }
  const checked = await checkRevision(task, input, plan, context);
  if (!checked.ok || candidate.problems.length > 0) return problemsOf(candidate, checked);
  return finishPlan(checked.plan, { tools: context.tools, marked: reply.outputIsAnswer, kept: context.kept });
}

/** A caller's plan may have no goals, but a model's steps need one. */
function goalsOf(task: TaskContext, { goals }: Progress): Goal[] {
  return goals?.length ? goals : [{ id: 'goal', text: clip(task.record.goal, 200) || 'Finish what the plan began.' }];
}

async function promptFor(task: TaskContext, input: Revision, { agents }: PlanContext): Promise<Prompt> {
  const { background, position, cause, reason } = input;
  const unfinished = input.steps.filter(isUnfinished).map(({ step }) => step);
  const need = clip([reason, task.record.goal, ...unfinished.slice(0, 20).map(stepPurpose)].join('\n'), 4_000);
  const goals = goalsOf(task, input);
  return {
    system: replannerPrompt({ hasAgents: agents.length > 0, language: languageRule(task.record.goal || reason) }),
    sections: [
      ...(await capabilitySections(task, { background, position, need, agents })),
      { ...(await finishedSection(task, input, 300)), maxTokens: 6_000 },
      writesSection('Writes that failed steps made, not to be repeated', await writesOfFailedSteps(task, input)),
      { title: 'Unfinished steps', value: unfinished, maxTokens: 8_000 },
      { title: 'Output until now', value: input.output, maxTokens: 200 },
      deviationsSection(input.deviations),
      { title: 'Goals', value: goals },
      ...requestSections(task, background),
      // A person's reason is to be followed. Any other may quote what a tool returned.
      { title: `Reason for the revision (${cause})`, value: reason, data: cause !== 'signal' },
    ],
  };
}

async function writesOfFailedSteps(task: TaskContext, { steps }: Progress): Promise<Json[]> {
  const { root, path } = task.record;
  const completed = new Set(steps.filter(({ status }) => status === 'completed').map(({ step }) => step.id));
  const writes = (await task.store.ledger.list(root, path, ['write'])).filter((entry) => {
    const stepId = rootStepOf(entry, path);
    return entry.state === 'done' && !completed.has(stepId);
  });
  return Promise.all(
    writes.slice(-maxWritesShown).map(async ({ tool, args }) => ({ tool, args: await task.load(args) })),
  );
}
