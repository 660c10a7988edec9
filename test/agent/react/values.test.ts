import { expect, test } from 'vitest';
import { z } from 'zod';
import { chain, modelByRole, runTask } from '../../support/harness.js';
import { spy, writeSpy } from '../../support/tools.js';

const id = '1300000000000000123';
const at = '2030-01-31T09:30:00.000Z';
const calling = (name, args) => ({ toolCalls: [{ name, args }] });

test("a model's long ID, date and list in text reach a write as they were meant", async () => {
  const input = z.object({ id: z.bigint(), key: z.string(), at: z.date(), tags: z.array(z.string()) });
  const save = writeSpy('save', { input, run: () => 'saved' });
  const args = `{"id": ${id}, "key": ${id}, "at": "${at}", "tags": "[\\"a\\"]"}`;
  const model = await modelByRole({ text: [calling('save', args), 'Done.'] });
  const { result } = await runTask({ model: model.config, tools: [save] }, { goal: 'Save it', mode: 'react' });
  expect(result.status).toBe('done');
  expect(save.calls.map(({ args }) => args)).toEqual([{ id: BigInt(id), key: id, at: new Date(at), tags: ['a'] }]);
});

test('a long ID for a number field is refused before the write, and the model is told why', async () => {
  const save = writeSpy('save', { input: z.object({ id: z.number() }) });
  const model = await modelByRole({ text: [calling('save', `{"id": ${id}}`), 'I could not.'] });
  await runTask({ model: model.config, tools: [save] }, { goal: 'Save it', mode: 'react' });
  expect(save.calls).toEqual([]);
  expect(model.asked.text[1].text).toContain('more digits');
});

test("dates and BigInts pass from an agent's inputs through a plan to its output", async () => {
  const schema = z.object({ id: z.bigint(), at: z.date() });
  const look = spy('look', { input: schema, run: () => 'seen' });
  const args = { id: '{{inputs.id}}', at: '{{inputs.at}}' };
  const plan = { ...chain({ id: 'a', tool: 'look', args }), output: args };
  const { result } = await runTask({ input: schema, output: schema, tools: [look] }, { plan, inputs: { id, at } });
  expect(look.calls[0].args).toEqual({ id: BigInt(id), at: new Date(at) });
  expect(result.output).toEqual({ id, at });
});

test("a tool's result is not decoded to fit its schema", async () => {
  const look = spy('look', { output: z.array(z.number()), run: () => '[1]' });
  const { result } = await runTask({ tools: [look] }, { plan: chain({ id: 'a', tool: 'look' }) });
  expect(result.reason.code).toBe('invalid_result');
});

test('the detail of a thrown object reaches the reason', async () => {
  const look = spy('look', { retries: 0, run: () => Promise.reject({ status: 409, error: { detail: 'Seat taken' } }) });
  const { result } = await runTask({ tools: [look] }, { plan: chain({ id: 'a', tool: 'look' }) });
  expect(result.reason.message).toContain('Seat taken (status 409)');
});
