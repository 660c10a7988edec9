import type { Background } from '../../core/contracts/model-activities.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import { clip, isObject, type Json } from '../../core/json.js';
import type { PlanContext } from '../../define/plans/check-plan.js';
import { parseJson } from '../../platform/model/read-json.js';
import { toJsonSchema } from '../../platform/schemas/schema.js';
import { attachmentSections } from '../../runtime/attachment-prompt.js';
import { languageRule } from '../../runtime/language.js';
import { requestSections } from '../../runtime/prompt-sections.js';
import type { Prompt } from '../../runtime/render-prompt.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { recall } from '../memory/recall.js';
import { askPlanner, type WrittenPlan } from './ask-planner.js';
import { EarlyReads, mayReadEarly } from './early-reads.js';
import { planContextOf } from './plan-context.js';
import { mayAskAgain, type PlannerReply } from './planner-reply.js';
import { capabilitySections } from './planning-sections.js';
import { plannerPrompt } from './prompts/planner.js';
import { type FirstPlanSetting, type Outcome, type Reading, readCodePlan, readJsonPlan } from './read-first-plan.js';
import { ReplyListener } from './reply-listener.js';

/** `onlyTools` is set where a loop of reads stands in for a plan that stayed unusable. */
type Parsed = { reply: PlannerReply; onlyTools?: string[] } & Outcome;

/** One model call that plans, answers or asks, with at most two repairs. */
export async function parseAndPlan(task: TaskContext, background: Background, position: string): Promise<Parsed> {
  const { mode, path, goal, agent } = task.record;
  const context = planContextOf(task, background, { author: 'model' });
  if (mode === 'team' && context.agents.length === 0) {
    const message = `The agent "${agent}" has no team to give work to. Give it one, or name another mode.`;
    throw new YnuoError('invalid_request', message);
  }
  const code = { ...context, goals: [{ id: 'goal', text: clip(await task.redactor.mask(goal), 200) }] };
  const setting = { task, background, context, code };
  const reads = new EarlyReads(task, { context, code, enabled: mayReadEarly(task) });
  const listener = new ReplyListener(task, reads, path === '' && !mode && !task.agent.definition.output);
  let latest: Reading | undefined;
  let parsed: Parsed | undefined;
  const interpret = async (written: WrittenPlan): Promise<Parsed | string[]> => {
    const reading =
      'code' in written ? await readCodePlan(setting, written) : await readJsonPlan(setting, written.json);
    if (Array.isArray(reading)) return reading;
    latest = reading;
    return Array.isArray(reading.outcome) ? reading.outcome : { reply: reading.analysis, ...reading.outcome };
  };
  try {
    parsed = await planOfFirstRelease(setting);
    parsed ??= await askPlanner(
      task,
      { role: 'planner', position, purpose: 'plan' },
      { prompt: await promptFor(task, background, position, context), listener, interpret },
    );
    return parsed;
  } catch (error) {
    if (!hasCode(error, 'unusable_reply')) throw error;
    if (mode || !latest?.isHarmless) {
      throw new YnuoError('invalid_plan', `The model wrote no usable plan. ${error.message}`, { cause: error });
    }
    return readsAlone(setting, latest.analysis, error.message);
  } finally {
    const chosen = parsed && 'choice' in parsed ? parsed : undefined;
    await reads.close(chosen?.finished?.plan.steps);
    await listener.finish(chosen?.answer);
  }
}

/** A model that can't plan a job is not left to improvise its writes. */
function readsAlone({ task, background }: FirstPlanSetting, reply: PlannerReply, cause: string): Parsed {
  const offered = task.offeredTools(background.droppedTools);
  const onlyTools = offered.filter(({ effect }) => effect === 'read').map(({ name }) => name);
  const reason = `The job is small, and its plan stayed unusable, so it goes on with reads alone: ${clip(cause, 400)}`;
  const choice = { mode: 'react', reason } as const;
  if (onlyTools.length === offered.length) return { reply, choice };
  const limit = 'You can only read. If the request asks for a change, say plainly that it was not made.';
  return { reply: { ...reply, constraints: [...reply.constraints, limit] }, choice, onlyTools };
}

/**
 * Release 0.1.0 stored its reply under a digest of another prompt. A retry or reset must still get that plan, since
 * its writes may have been made, under request IDs that come from its steps' IDs.
 */
async function planOfFirstRelease(setting: FirstPlanSetting): Promise<Parsed | undefined> {
  const { store, record } = setting.task;
  const stored = await store.decisions.replies<{ text: string }>(record.root, record.path, 'planner');
  const readings: Parsed[] = [];
  for (const json of stored.map(({ text }) => parseJson(text))) {
    const reading = isObject(json) && 'canStart' in json ? await readJsonPlan(setting, json as Json) : [];
    if (Array.isArray(reading) || Array.isArray(reading.outcome)) continue;
    if (reading.analysis.canStart || 'question' in reading.outcome)
      readings.push({ reply: reading.analysis, ...reading.outcome });
  }
  // A question that has been answered is no longer among them, and one that has not comes before the plan.
  return readings.find((reading) => 'question' in reading) ?? readings[0];
}

async function promptFor(
  task: TaskContext,
  background: Background,
  position: string,
  { agents }: PlanContext,
): Promise<Prompt> {
  const { goal, mode } = task.record;
  const { output } = task.agent.definition;
  const { notes } = await recall(task, goal);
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
      { title: 'The answer will need these fields', value: output && toJsonSchema(output, 'input'), maxTokens: 500 },
      ...(await attachmentSections(task, 'planner')),
      ...requestSections(task, background, true),
    ],
  };
}
