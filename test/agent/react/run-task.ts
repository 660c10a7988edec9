import { withAgents } from '../../support/harness.js';
import { call, modelFrom, page, tool } from './support.js';

/** Runs one task in react mode on a real server, with only the model scripted. */
export async function runTask(script, { goal = 'Count the stock', window, ...agent } = {}) {
  const model = await modelFrom(script);
  return withAgents([{ name: 'clerk', model: { ...model.config, window }, ...agent }], async ({ ynuo, temporal }) => {
    const result = await (await ynuo.start({ agent: 'clerk', goal, mode: 'react' })).result();
    const { historySize } = await temporal.workflow.getHandle(result.taskId).describe();
    return { result, historySize, requests: model.requests };
  });
}

export const read = tool('read', ({ n }) => page(n));

export const readsUntil = (rounds) => (_, n) => (n < rounds ? call('read', { n }) : 'Done.');
