import { expect, onTestFinished, test } from 'vitest';
import { scriptedModel } from 'ynuo/testing';
import { serve } from '../../support/harness.js';
import { hasData } from '../../support/shared-data.js';
import { sharedTools } from './catalogue.js';

test.skipIf(!hasData('tool-routing'))(
  'a ReAct task over 528 tools calls dotted names, and finds a tool it lacks',
  async () => {
    const tools = sharedTools('tool-routing', 'catalogue.json');
    const call = (part, args) => (request) => ({
      toolCalls: [{ name: request.toolNames.find((name) => name.includes(part)), args }],
    });
    const script = [
      () => ({ json: { tools: [{ name: 'ChaDri.change_drink', reason: 'It changes drinks.' }], domains: [] } }),
      call('change_drink', { drink_id: '1234', new_preferences: { temperature: 'hot' } }),
      call('find_tools', { query: 'add an access control mapping' }),
      call('add_mapping', { resource_id: 'r', user_id: 'u', permissions: [] }),
      () => 'Changed.',
    ];
    const model = await scriptedModel((request, index) => script[index](request));
    onTestFinished(model.close);
    const { ynuo } = await serve({ name: 'everything', tools, model: model.config });

    const task = await ynuo.start({ goal: 'Change my drink 1234 to hot', mode: 'react' });
    expect(await task.result()).toMatchObject({ status: 'done', output: 'Changed.' });
    expect(model.requests[0].text).toContain('- ChaDri.change_drink: ');
    expect(model.requests.at(-1).text).toMatch(/"called":"ChaDri\.change_drink".*"called":"AclApi\.add_mapping"/s);
    for (const { body, toolNames } of model.requests) {
      for (const name of toolNames) expect(name).toMatch(/^[\w-]{1,64}$/);
      expect(JSON.stringify(body).length).toBeLessThan(JSON.stringify(tools).length / 20);
    }
  },
);
