import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { offersOf, readArguments, schemaOf } from '../../../src/cli/mcp/offers.js';

const steps = [{ id: 'rest', wait: '1s' }];

test('every agent and template gets a name of its own that providers take', async () => {
  const names = ['get_task', 'a b', 'a_b', '客服', '销售', 'x'.repeat(80)];
  const agents = [...names.map((name) => ({ name })), { name: 'a', templates: [{ name: 'b', steps }] }];
  const given = (await offersOf(agents, ['get_task'])).map(({ name }) => name);
  expect(new Set([...given, 'get_task']).size).toBe(9);
  for (const name of given) expect(name).toMatch(/^[\w-]{1,64}$/);
});

test("a recursive input schema means the same inside a tool's", async () => {
  const tree = z.object({
    name: z.string(),
    get children() {
      return z.array(tree).optional();
    },
  });
  const size = { $ref: '#/$defs/size', $defs: { size: { type: 'integer' } } };
  const agent = { name: 'a', input: tree, templates: [{ name: 't', inputs: { size }, steps }] };
  const [fitsAgent, fitsTemplate] = (await offersOf([agent], [])).map(({ parameters, definitions }) =>
    new Ajv2020({ strict: false }).compile(schemaOf(parameters, definitions)),
  );
  const good = { name: 'a', children: [{ name: 'b' }] };
  const bad = { name: 'a', children: [{ name: 1 }] };
  expect([good, bad, undefined].map((inputs) => fitsAgent({ goal: 'Go', inputs }))).toEqual([true, false, false]);
  const calls = [{ ...good, size: 1 }, { ...bad, size: 1 }, { ...good, size: 'big' }, { size: 1 }];
  expect(calls.map((args) => fitsTemplate(args))).toEqual([true, false, false, false]);
});

test('null stands for an argument that was left out, unless its schema takes null', async () => {
  const inputs = { count: { type: 'integer', default: 1 }, note: { type: ['string', 'null'] } };
  const [, { parameters }] = await offersOf([{ name: 'a', templates: [{ name: 't', inputs, steps }] }], []);
  expect(readArguments('a_t', parameters, { count: null, note: null })).toEqual({ note: null });
});
