import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import * as v from 'valibot';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { loadAgents } from '../../../src/define/agents/load-agent.js';

const load = (agent) => loadAgents([{ name: 'a', ...agent }], { taskQueue: 'q' });
const taking = (input) => ({ tools: [{ name: 'tag', description: 'Tags.', input, output: set, run() {} }] });
const set = z.set(z.string());
const inZod = (field) => z.object({ field });
const inValibot = (field) => toStandardJsonSchema(v.object({ field }));
const tree = () => z.object({ left: z.lazy(tree).optional(), right: z.lazy(tree).optional() });

test.each([
  ['set', inZod(set)],
  ['map', inZod(z.array(z.map(z.string(), z.number()).optional()))],
  [
    'set',
    inZod(
      z.record(
        z.string(),
        z.lazy(() => set.transform((all) => all.size)),
      ),
    ),
  ],
  ['file', inZod(z.file())],
  ['URL', inZod(z.instanceof(URL))],
  ['set', inZod(z.union([set, z.symbol()]))],
  ['set', inValibot(v.set(v.string()))],
  ['URL', inValibot(v.instance(URL))],
  ['Map', type({ field: 'Map' })],
])('a tool that takes a %s, which no call could give it, stops the agent from loading', async (name, input) => {
  await expect(load(taking(input))).rejects.toMatchObject({
    code: 'bad_schema',
    message: expect.stringMatching(`tool "tag".*"${name}".*new Set`),
  });
});

test.each(['input', 'output'])("so does a set in an agent's %s", async (key) => {
  await expect(load({ [key]: inZod(set) })).rejects.toThrow(`"${key}" of the agent "a"`);
});

test.each([
  inZod(
    z
      .array(z.string())
      .transform((list) => new Set(list))
      .pipe(set),
  ),
  inZod(z.preprocess((list) => new Set(list), set)),
  inZod(z.union([set, z.array(z.string())])),
  inZod(z.tuple([z.date(), z.bigint(), z.custom(Boolean)])),
  tree(),
  inValibot(
    v.pipe(
      v.array(v.string()),
      v.transform((list) => new Set(list)),
      v.set(v.string()),
    ),
  ),
  type({ at: 'Date', page: 'string.url.parse', list: 'Array' }),
])('schema %# can be met from JSON, and is taken', async (input) => {
  expect((await load(taking(input))).get('a').offered).toHaveLength(1);
});
