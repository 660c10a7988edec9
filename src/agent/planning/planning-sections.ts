import type { Background } from '../../core/contracts/model-activities.js';
import { clip } from '../../core/json.js';
import { describeUnavailable } from '../../define/agents/unavailable-tools.js';
import { toJsonSchema } from '../../platform/schemas/schema.js';
import { instructionsFor } from '../../runtime/instructions.js';
import type { Section } from '../../runtime/render-prompt.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { chooseTools } from '../routing/choose-tools.js';
import { describeCatalogue, shortCatalogue } from '../routing/describe-tool.js';

/** What the planner has to work with: instructions, tools, agents, inputs and a work order's notes. */
export async function capabilitySections(
  task: TaskContext,
  { background, position, need, agents }: { background: Background; position: string; need: string; agents: string[] },
): Promise<Section[]> {
  const { inputs, order } = task.record;
  const offered = task.offeredTools(background.droppedTools);
  const { tools, partial } = await chooseTools(task, { tools: offered, need, position: `${position}:tools` });
  return [
    { title: "The agent's instructions", value: instructionsFor(task) },
    {
      title: partial ? 'Tools (an instruction step can find more)' : 'Tools',
      value: tools.length > 0 ? describeCatalogue(tools) : 'None.',
      shorten: (tokens) => shortCatalogue(tools, tokens),
    },
    { title: 'Unavailable tools', value: describeUnavailable(task.agent) },
    { title: 'Agents', value: agents.map((name) => describeAgent(task, name)) },
    { title: 'Inputs, each usable as inputs.NAME', value: inputs, maxTokens: 1_500 },
    writesSection('Writes that earlier executors made, not to be repeated', order?.writesDone ?? []),
    { title: 'Faults found in an earlier result, to be corrected', value: order?.findings },
  ];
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
