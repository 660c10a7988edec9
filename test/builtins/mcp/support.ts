import { onTestFinished } from 'vitest';
import { scriptedModel } from 'ynuo/testing';
import { mcpTools } from 'ynuo/tools';

export const agentOf = (options, more = {}) => ({ name: 'clerk', tools: [mcpTools(options)], ...more });

export const planOf = (...steps) => ({ plan: { steps } });

export const run = async (ynuo, request) => (await ynuo.start(request)).result();

export async function modelOf(script) {
  const model = await scriptedModel(script);
  onTestFinished(model.close);
  return model;
}
