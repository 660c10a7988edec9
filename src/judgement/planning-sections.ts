import { modelFor } from '../activities/ask-model.js';
import { chooseTools } from '../activities/choose-tools.js';
import type { TaskContext } from '../activities/task-context.js';
import type { Agent } from '../agents/agent.js';
import type { Background } from '../core/contracts/judgement.js';
import { clip } from '../core/json.js';
import { countTokens } from '../model/tokens.js';
import type { PlanContext } from '../plans/check-plan.js';
import { planContextFor } from '../plans/plan-context.js';
import { describeCatalogue } from '../tools/describe-tool.js';
import { toJsonSchema } from '../tools/schema.js';
import type { Tool } from '../tools/tool.js';
import type { Section } from './prompt.js';
import { summarise } from './summarise.js';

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
  return depth < limits.maxDepth ? context : { ...context, agents: [] };
}

export function isAgentIn({ agents, tools }: PlanContext): (name: string) => boolean {
  return (name) => agents.includes(name) && !tools.has(name);
}

/** What the planner has to work with: instructions, tools, agents, inputs and a work order's notes. */
export async function meansSections(
  task: TaskContext,
  { background, position, need, agents }: { background: Background; position: string; need: string; agents: string[] },
): Promise<Section[]> {
  const { instructions, team = [] } = task.agent.definition;
  const { inputs, order } = task.record;
  const offered = task.offeredTools(background.droppedTools);
  const { tools, partial } = await chooseTools(task, { tools: offered, need, position: `${position}:tools` });
  return [
    { title: "The agent's instructions", value: instructions },
    {
      title: partial ? 'Tools (an instruction step can find more)' : 'Tools',
      value: tools.length > 0 ? describeCatalogue(tools) : 'None.',
      shorten: (tokens) => shortCatalogue(tools, tokens),
    },
    { title: 'Agents', value: agents.map((name) => describeAgent(name, team)) },
    { title: 'Inputs, each usable as {{inputs.NAME}}', value: inputs, maxTokens: 1_500 },
    writesSection('Writes that earlier executors made, not to be repeated', order?.writesDone ?? []),
    { title: 'Faults found in an earlier result, to be corrected', value: order?.findings },
  ];
}

export function writesSection(title: string, writes: unknown[]): Section {
  return { title, value: writes.length > 0 ? writes : undefined, data: true, maxTokens: 1_500 };
}

/** Whole descriptions while they fit, and then names alone: half a description would mislead. */
export function shortCatalogue(tools: Tool[], tokens: number): string {
  let room = tokens * 0.85;
  const described = tools.filter((tool) => {
    room -= room < 0 ? 0 : countTokens(describeCatalogue([tool]));
    return room >= 0;
  });
  const others = tools.slice(described.length).map((tool) => tool.name);
  const text = described.length > 0 ? describeCatalogue(described) : '';
  return others.length > 0 ? `${text}\nAlso: ${summarise(others.join(', '), tokens - countTokens(text) - 4)}` : text;
}

function describeAgent(name: string, team: Agent[]): object {
  const member = team.find((agent) => agent.name === name);
  if (!member) return { name, description: 'A temporary copy of this agent, with the "tools" given in options.' };
  return {
    name,
    taskType: member.taskType ?? name,
    description: member.description ?? clip(member.instructions ?? '', 200),
    inputs: member.input && toJsonSchema(member.input, 'input'),
    output: member.output && toJsonSchema(member.output, 'output'),
  };
}
