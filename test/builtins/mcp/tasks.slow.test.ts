import { expect, test } from 'vitest';
import { serve } from '../../support/harness.js';
import { dataPath, hasData, readJsonLines } from '../../support/shared-data.js';
import { httpFixture } from './servers.js';
import { agentOf, modelOf, planOf, run } from './support.js';

test.skipIf(!hasData('mcp-tools'))("every definition of GitHub's server loads and can be offered", async () => {
  const names = readJsonLines('mcp-tools', 'tools.jsonl').map(({ tool }) => tool.name);
  const { options } = await httpFixture({ definitionsFile: dataPath('mcp-tools', 'tools.jsonl') });
  const model = await modelOf(() => 'Seen.');
  const { ynuo } = await serve(agentOf(options, { model: model.config }));
  const halves = [names.slice(0, 41), names.slice(41)];
  const steps = halves.map((tools, at) => ({ id: `half${at}`, instruction: 'Look at the tools.', tools }));
  expect((await run(ynuo, planOf(...steps))).status).toBe('done');

  const offers = model.requests.flatMap(({ body }) => body.tools ?? []).map((offer) => offer.function);
  const own = offers.map(({ name }) => name).filter((name) => !['give_up', 'read_result'].includes(name));
  expect(own.sort()).toEqual(names.toSorted());
  for (const { parameters } of offers) expect(parameters).toMatchObject({ type: 'object', properties: {} });
});
