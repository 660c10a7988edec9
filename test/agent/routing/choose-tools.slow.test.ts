import { expect, test } from 'vitest';
import { offerTool } from '../../../src/agent/routing/describe-tool.js';
import { hasData, readJsonLines } from '../../support/shared-data.js';
import { sharedTools } from './catalogue.js';
import { setUp, shortlist } from './support.js';

test.skipIf(!hasData('retail') || !hasData('tool-routing'))(
  '16 retail tools and 30 ordinary ones are small',
  async () => {
    for (const tools of [
      sharedTools('retail', 'tools.json'),
      sharedTools('tool-routing', 'catalogue.json').slice(0, 30),
    ]) {
      expect(await (await setUp(tools, [])).choose('anything')).toEqual({ tools, partial: false });
    }
  },
);

test.skipIf(!hasData('tool-routing'))(
  'tool text in a request is at least 20 times smaller than 528 tools',
  async () => {
    const tools = sharedTools('tool-routing', 'catalogue.json');
    const sizeOf = (some) => JSON.stringify(some.map(offerTool)).length;
    // A model that wants every candidate makes the requests as large as they get.
    const { model, choose } = await setUp(tools, ({ text }) =>
      shortlist([...text.matchAll(/^- ([\w.-]+): /gm)].map(([, name]) => name)),
    );
    const most = sizeOf(tools) / 20;
    for (const { id, query } of readJsonLines('tool-routing', 'queries.jsonl')) {
      const { tools: chosen } = await choose(query, id);
      expect(chosen.length).toBeGreaterThan(0);
      expect(sizeOf(chosen), id).toBeLessThan(most);
      expect(model.requests.at(-1).text.length - query.length, id).toBeLessThan(most);
    }
  },
);
