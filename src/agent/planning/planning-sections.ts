import type { Background } from '../../core/contracts/model-activities.js';
import { clip } from '../../core/json.js';
import type { Goal } from '../../core/plans/plan.js';
import { describeUnavailable, planContextFor } from '../../define/agents/available-tools.js';
import type { PlanContext } from '../../define/plans/check-plan.js';
import { toJsonSchema } from '../../platform/schemas/schema.js';
import { modelFor } from '../../runtime/models/ask-model.js';
import { attachmentSections } from '../../runtime/prompts/attachments.js';
import type { Prompt, Section } from '../../runtime/prompts/fit-prompt.js';
import { languageRule, requestSections } from '../../runtime/prompts/sections.js';
import { instructionsFor, type TaskContext } from '../../runtime/task-context.js';
import { ruleChecker } from '../effects/gate/foresee.js';
import { recall } from '../memory/recall.js';
import { chooseTools } from '../routing/choose-tools.js';
import { describeCatalogue, shortCatalogue } from '../routing/describe-tool.js';
import type { CodeSetting } from './code/compiler.js';
import { plannerPrompt } from './planner-prompt.js';

/** What a plan for this task may use. */
export function planContextOf(
  task: TaskContext,
  { droppedTools }: Background,
  { author, kept }: Pick<PlanContext, 'author' | 'kept'>,
): PlanContext {
  const { principal, order, inputs, path, limits } = task.record;
  const context = planContextFor(task.agent, {
    principal,
    only: order?.tools,
    // A person who names a failing tool may know that it works again.
    dropped: author === 'model' ? droppedTools : [],
    inputs,
    author,
    kept,
    hasModel: modelFor(task, 'executor') !== undefined,
  });
  const depth = path.split('/').length - 1;
  return { ...context, agents: depth < limits.maxDepth ? context.agents : [], checkRules: ruleChecker(task) };
}

/** While the task's start is this near, it stands for the time in the planner's code. */
const recentStart = 600_000;

export function codeSettingOf(
  { record }: TaskContext,
  context: PlanContext,
  now: number | undefined,
  goals: Goal[],
): CodeSetting {
  return {
    ...context,
    goals,
    ...(now && now - record.startedAt > recentStart && { now: new Date(now).toISOString() }),
  };
}

/** What changes least comes first, so that each request of a session starts as the one before did. */
export async function plannerPromptWith(
  task: TaskContext,
  { background, position, need, agents }: { background: Background; position: string; need: string; agents: string[] },
  closing: Section[],
): Promise<Prompt> {
  const { goal, inputs, order } = task.record;
  const { output } = task.agent.definition;
  const { notes } = await recall(task, goal);
  const [history, ...request] = requestSections(task, background, true);
  const offered = task.offeredTools(background.droppedTools);
  const { tools, partial } = await chooseTools(task, { tools: offered, need, position: `${position}:tools` });
  const sections: Section[] = [
    { title: "The agent's instructions", value: instructionsFor(task) },
    {
      title: partial ? 'Tools (an instruction step can find more)' : 'Tools',
      value: tools.length > 0 ? describeCatalogue(tools) : 'None.',
      shorten: (tokens) => shortCatalogue(tools, tokens),
    },
    { title: 'Unavailable tools', value: describeUnavailable(task.agent) },
    { title: 'Agents', value: agents.map((name) => describeAgent(task, name)) },
    { title: 'The answer will need these fields', value: output && toJsonSchema(output, 'input'), maxTokens: 500 },
    history as Section,
    { title: 'Notes from earlier tasks', value: notes.join('\n') || undefined, data: true },
    { title: 'Inputs, each usable as inputs.NAME', value: inputs, maxTokens: 1_500 },
    writesSection('Writes that earlier executors made, not to be repeated', order?.writesDone ?? []),
    { title: 'Faults found in an earlier result, to be corrected', value: order?.findings },
    ...(await attachmentSections(task, 'planner')),
    ...request,
    ...closing,
  ];
  return { system: plannerPrompt({ hasAgents: agents.length > 0, language: languageRule(goal) }), sections };
}

export function writesSection(title: string, writes: unknown[]): Section {
  return { title, value: writes.length > 0 ? writes : undefined, data: true, maxTokens: 1_500 };
}

function describeAgent(task: TaskContext, name: string): object {
  const member = task.agent.definition.team?.find((agent) => agent.name === name);
  if (!member) return { name, description: 'A temporary copy of this agent, with the "tools" given in options.' };
  return {
    name,
    taskType: member.taskType ?? name,
    description: member.description ?? clip(instructionsFor(task, member) ?? '', 200),
    inputs: member.input && toJsonSchema(member.input, 'input'),
    output: member.output && toJsonSchema(member.output, 'output'),
  };
}
