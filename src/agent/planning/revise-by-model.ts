import type { Positioned } from '../../core/contracts/common.js';
import type { Progress, ReplanCause, StepProgress } from '../../core/contracts/model-activities.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import { canonicalJson, clip, isObject, type Json } from '../../core/json.js';
import { isGroup } from '../../core/plans/groups.js';
import type { Goal, Plan, Step } from '../../core/plans/plan.js';
import { dependenciesOf } from '../../core/plans/references.js';
import type { PlanContext } from '../../define/plans/check-plan.js';
import { rootStepOf } from '../../platform/store/effects/effects.js';
import { type Rationale, rationaleFrom } from '../../runtime/models/ask-structured.js';
import type { Prompt } from '../../runtime/prompts/fit-prompt.js';
import { deviationsSection, stepPurpose } from '../../runtime/prompts/sections.js';
import { hasResult, isUnfinished } from '../../runtime/steps.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { readMarks } from '../answer/unmet-mark.js';
import { askPlanner, type CodeReply, ReplyListener } from './ask-planner.js';
import { compilePlan } from './code/compile-plan.js';
import type { CodeSetting } from './code/compiler.js';
import { formatValue, variableIn } from './code/format-step.js';
import { EarlyReads, mayReadEarly } from './early-reads.js';
import { type FinishedPlan, finishPlan } from './finish-plan.js';
import { revisionRules } from './planner-prompt.js';
import { codeSettingOf, planContextOf, plannerPromptWith, writesSection } from './planning-sections.js';
import { finishedCodeSection, unfinishedCodeSection } from './progress-sections.js';
import { checkRevision, keptSteps, takenSteps } from './revision-rules.js';

type Revision = Progress & Positioned & { cause: ReplanCause; reason: string };

const maxWritesShown = 50;

/** `finished` is absent where the model gives up. */
type Revised = Rationale & { finished?: FinishedPlan };

export async function reviseByModel(task: TaskContext, input: Revision): Promise<Revised> {
  const kept = keptSteps(input).map(({ step }) => step);
  const context = planContextOf(task, input.background, { author: 'model', kept });
  const code: CodeSetting = {
    ...codeSettingOf(task, context, input.background.now, await task.redactor.mask(goalsOf(task, input))),
    // A step that waits may be given again under its ID, but a loop can't be taken up in the middle.
    taken: takenSteps(input).flatMap(({ step, status }) =>
      status === 'waiting' && step.group === undefined && !isGroup(step) ? [] : [step.id],
    ),
    variables: new Map(
      input.steps.flatMap(({ step, status }) =>
        status === 'completed' && variableIn(step) ? [[variableIn(step) as string, step.id]] : [],
      ),
    ),
    packed: kept.flatMap((step) => ('value' in step && String(step.value).startsWith('{{js: $pack(') ? [step.id] : [])),
    finished: input.steps.filter(hasResult).map(({ step }) => step.id),
  };
  // With any other cause, a write may still be waiting that a new read would pass.
  const enabled = mayReadEarly(task) && input.cause === 'continue' && !input.steps.some(isUnfinished);
  const reads = new EarlyReads(task, { context, code, scope: input.scope, enabled });
  const interpret = (written: CodeReply): Promise<Revised | string[]> => readCode(task, input, context, code, written);
  const called = input.steps
    .slice(-20)
    .flatMap(({ step, status }) => ('tool' in step && status === 'completed' ? [step.tool] : []));
  let revised: Revised | undefined;
  try {
    revised = await askPlanner(
      task,
      { role: 'planner', position: input.position, purpose: 'replan' },
      {
        prompt: await promptFor(task, input, context),
        listener: new ReplyListener(reads),
        called,
        interpret,
      },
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
  if (steps.every((step) => 'value' in step) && problems.length === 0) {
    // An answer may not pass over a failure in silence.
    const isOwned = typeof output === 'string' && readMarks(output).unmet.length > 0 && !(await hasWrites(task));
    if (input.cause === 'failure' && !isOwned)
      return ["A step has failed. Write calls that make up for it, or $giveUp('why')."];
    if (compiled.partial && steps.length === 0)
      return ['You have been shown all results. Write the next calls, or the answer.'];
  }
  const last = steps.at(-1);
  const endsWithQuestion =
    output === undefined && last && 'wait' in last && isObject(last.wait) && 'question' in last.wait;
  const checked = await checkRevision(task, input, withWaitingSteps(compiled.plan, input.steps), context);
  if (!checked.ok || problems.length > 0)
    return [...problems, ...(checked.ok ? [] : checked.problems.map(({ message }) => message))];
  const partial = compiled.partial || Boolean(endsWithQuestion);
  return { ...rationale, finished: finishPlan(task, checked.plan, { ...compiled, partial }, context) };
}

async function hasWrites({ store, record }: TaskContext): Promise<boolean> {
  return (await store.ledger.list(record.root, record.path, ['write'], ['done', 'sent', 'unknown'])).length > 0;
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
  return plannerPromptWith(task, { background, position, need, agents }, [
    await finishedCodeSection(task, input),
    writesSection('Writes that failed steps made, not to be repeated', await writesOfFailedSteps(task, input)),
    await unfinishedCodeSection(task, input),
    deviationsSection(input.deviations),
    { title: 'Goals', value: goals.filter(({ id }) => id !== 'goal').map(({ text }) => text) },
    // A person's reason is to be followed. Any other may quote what a tool returned.
    { title: `Reason for the revision (${cause})`, value: reason, data: cause !== 'signal' && cause !== 'message' },
    { title: 'Your job', value: revisionRules, isVital: true },
  ]);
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

/** A waiting step goes on waiting only if it is given again exactly, which code cannot always spell. */
function withWaitingSteps(plan: Plan, progress: StepProgress[]): Plan {
  const waiting = new Map(
    progress
      .filter(({ step, status }) => status === 'waiting' && step.group === undefined && !('steps' in step))
      .map(({ step }) => [step.id, step]),
  );
  const incoming = new Set(plan.steps.map(({ id }) => id));
  const steps = plan.steps.map((step) => {
    const earlier = waiting.get(step.id);
    const waitsForNoMore = dependenciesOf(step).every((id) => !incoming.has(id));
    const isSame =
      earlier &&
      step.group === undefined &&
      workOf(earlier) === workOf(step) &&
      (step.when === undefined || earlier.when === step.when);
    return isSame && waitsForNoMore ? earlier : step;
  });
  return { ...plan, steps };
}

function workOf(step: Step): string {
  const { tool, args = {}, instruction, agent, inputs, wait, forEach }: Record<string, unknown> = { ...step };
  // A reference means the same here, whether or not it was written as JavaScript.
  const plain = (_key: string, value: unknown): unknown => (typeof value === 'string' ? formatValue(value) : value);
  return JSON.stringify(JSON.parse(canonicalJson({ tool, args, instruction, agent, inputs, wait, forEach })), plain);
}
