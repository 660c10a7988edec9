import { z } from 'zod';
import type { Positioned } from '../../core/contracts/common.js';
import type { Progress, ReplanCause } from '../../core/contracts/model-activities.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import { clip, isObject, type Json } from '../../core/json.js';
import type { Goal, Plan } from '../../core/plan.js';
import type { PlanContext } from '../../define/plans/check-plan.js';
import { validate } from '../../platform/schemas/schema.js';
import { rootStepOf } from '../../platform/store/effects.js';
import { attachmentSections } from '../../runtime/attachment-prompt.js';
import { languageRule } from '../../runtime/language.js';
import { deviationsSection, requestSections, stepPurpose } from '../../runtime/prompt-sections.js';
import type { Prompt } from '../../runtime/render-prompt.js';
import { objectFrom, type Rationale, rationaleFrom, sentence } from '../../runtime/reply-fields.js';
import { hasResult, isUnfinished } from '../../runtime/step-progress.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { askPlanner, type CodeReply, type WrittenPlan } from './ask-planner.js';
import { compilePlan } from './code/compile-plan.js';
import type { CodeSetting } from './code/plan-builder.js';
import { candidateFrom, draftFields, draftFrom, draftGoals, problemsOf } from './draft.js';
import { EarlyReads, mayReadEarly } from './early-reads.js';
import { type FinishedPlan, finishCode, finishPlan } from './finish-plan.js';
import { withFreshIds, withWaitingSteps } from './fresh-ids.js';
import { isAgentIn, planContextOf } from './plan-context.js';
import { capabilitySections, writesSection } from './planning-sections.js';
import { finishedCodeSection, unfinishedCodeSection } from './progress-sections.js';
import { replannerPrompt } from './prompts/replanner.js';
import { ReplyListener } from './reply-listener.js';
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
type Revised = Rationale & { finished?: FinishedPlan };

export async function reviseByModel(task: TaskContext, input: Revision): Promise<Revised> {
  const kept = keptSteps(input).map(({ step }) => step);
  const context = planContextOf(task, input.background, { author: 'model', kept });
  const code: CodeSetting = {
    ...context,
    goals: await task.redactor.mask(goalsOf(task, input)),
    taken: takenSteps(input).flatMap(({ step, status }) => (status === 'waiting' ? [] : [step.id])),
    finished: input.steps.filter(hasResult).map(({ step }) => step.id),
  };
  // With any other cause, a write may still be waiting that a new read would pass.
  const enabled = mayReadEarly(task) && input.cause === 'continue' && !input.steps.some(isUnfinished);
  const reads = new EarlyReads(task, { context, code, scope: input.scope, enabled });
  const interpret = (written: WrittenPlan): Promise<Revised | string[]> =>
    'code' in written ? readCode(task, input, context, code, written) : readJson(task, input, context, written.json);
  let revised: Revised | undefined;
  try {
    revised = await askPlanner(
      task,
      { role: 'planner', position: input.position, purpose: 'replan' },
      { prompt: await promptFor(task, input, context), listener: new ReplyListener(task, reads, false), interpret },
    );
    return revised;
  } catch (error) {
    if (!hasCode(error, 'unusable_reply')) throw error;
    throw new YnuoError('invalid_plan', `The model wrote no usable revision. ${error.message}`, { cause: error });
  } finally {
    await reads.close(revised?.finished?.plan.steps);
  }
}

async function readCode(
  task: TaskContext,
  input: Revision,
  context: PlanContext,
  setting: CodeSetting,
  { code, answer }: CodeReply,
): Promise<Revised | string[]> {
  const compiled = compilePlan(code.length === 0 && answer ? [`return ${JSON.stringify(answer)}`] : code, setting);
  const { steps, output } = compiled.plan;
  const { giveUp, problems } = compiled;
  const rationale = rationaleFrom({ reason: giveUp ?? compiled.reason });
  if (giveUp !== undefined && steps.length === 0) return rationale;
  if (steps.length === 0 && problems.length === 0) {
    if (input.cause === 'failure') return ["A step has failed. Write calls that make up for it, or $giveUp('why')."];
    if (compiled.partial) return ['You have been shown all results. Write the next calls, or the answer.'];
  }
  const last = steps.at(-1);
  const endsWithQuestion =
    output === undefined && last && 'wait' in last && isObject(last.wait) && 'question' in last.wait;
  const checked = await checkRevision(task, input, withWaitingSteps(compiled.plan, input.steps), context);
  if (!checked.ok || problems.length > 0)
    return [...problems, ...(checked.ok ? [] : checked.problems.map(({ message }) => message))];
  const partial = compiled.partial || Boolean(endsWithQuestion);
  return { ...rationale, finished: finishCode(task, checked.plan, { ...compiled, partial }, context) };
}

async function readJson(
  task: TaskContext,
  input: Revision,
  context: PlanContext,
  json: Json,
): Promise<Revised | string[]> {
  const valid = await validate(revisionReply, prepare(json));
  if (!valid.ok) return valid.problems;
  const reply = valid.value as Reply;
  const { reason, confidence } = reply;
  const finished = reply.giveUp ? undefined : await planOf(task, input, context, reply);
  return Array.isArray(finished) ? finished : { reason, confidence, finished };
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
      await finishedCodeSection(task, input),
      writesSection('Writes that failed steps made, not to be repeated', await writesOfFailedSteps(task, input)),
      unfinishedCodeSection(
        await task.redactor.mask({ steps: input.steps.filter(isUnfinished), output: input.output }),
      ),
      deviationsSection(input.deviations),
      { title: 'Goals', value: goals.filter(({ id }) => id !== 'goal').map(({ text }) => text) },
      ...(await attachmentSections(task, 'planner')),
      ...requestSections(task, background, true),
      // A person's reason is to be followed. Any other may quote what a tool returned.
      { title: `Reason for the revision (${cause})`, value: reason, data: cause !== 'signal' && cause !== 'message' },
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
