import { Agent } from '@openai/agents-core';
import { activityAsTool, TemporalOpenAIRunner } from '@temporalio/openai-agents/workflow';

const parameters = {
  type: 'object',
  properties: { link: { type: 'string' } },
  required: ['link'],
  additionalProperties: false,
};

export async function followLinks({ goal, instructions, tool, maxTurns }) {
  const tools = [activityAsTool({ ...tool, parameters })];
  const agent = new Agent({ name: 'bench', instructions, model: 'scripted', tools });
  const result = await new TemporalOpenAIRunner().run(agent, goal, { maxTurns, runConfig: { tracingDisabled: true } });
  return result.finalOutput;
}
