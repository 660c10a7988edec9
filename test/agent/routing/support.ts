import { onTestFinished } from 'vitest';
import { chooseTools } from '../../../src/agent/routing/choose-tools.js';
import { scriptedModel } from '../../../src/testing/scripted-model.js';
import { taskContextFor } from '../../support/task-context.js';
import { namesOf } from './catalogue.js';

export const shortlist = (names, domains = []) => ({
  json: { tools: names.map((name) => ({ name, reason: `needed for ${name}` })), domains },
});

export async function setUp(tools, script) {
  const model = await scriptedModel(script);
  onTestFinished(model.close);
  const task = await taskContextFor({ name: 'shop', tools, model: model.config });
  const choose = async (need, position = 'p') => chooseTools(task, { tools: task.offeredTools(), need, position });
  return { model, task, choose, chosen: async (...given) => namesOf((await choose(...given)).tools) };
}
