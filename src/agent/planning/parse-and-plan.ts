import type { Background } from '../../core/contracts/model-activities.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import type { PlanContext } from '../../define/plans/check-plan.js';
import type { Prompt } from '../../runtime/render-prompt.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { AnswerStream } from '../answer/answer-stream.js';
import { askPlanner, type CodeReply } from './ask-planner.js';
import { EarlyReads, mayReadEarly } from './early-reads.js';
import { planContextOf } from './plan-context.js';
import { codeSettingOf, plannerPromptWith } from './planning-sections.js';
import { firstPlanRules } from './prompts/planner.js';
import {
  type Analysis,
  type FirstPlanSetting,
  mayAskAgain,
  type Outcome,
  type Reading,
  readFirstPlan,
} from './read-first-plan.js';
import { ReplyListener } from './reply-listener.js';

/** `onlyTools` is set where a loop of reads stands in for a plan that stayed unusable. */
type Parsed = { reply: Analysis; onlyTools?: string[] } & Outcome;

/** One model call that plans, answers or asks, with at most two repairs. */
export async function parseAndPlan(task: TaskContext, background: Background, position: string): Promise<Parsed> {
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
