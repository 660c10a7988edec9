import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { defineAgent, defineTool, ToolError } from 'ynuo';
import { scriptedModel } from 'ynuo/testing';
import { z } from 'zod';
import { serve } from '../../support/harness.js';

const main = fileURLToPath(new URL('../../../dist/cli/main.js', import.meta.url));
const tool = (name, effect, run, rest = {}) =>
  defineTool({ name, description: `Runs ${name}.`, effect, input: z.object({ id: z.string() }), run, ...rest });
const planFor = (name, id) => ({ code: [`act = ${name}({id: '${id}'})`] });

/** An agent with memory, whose planner answers with whatever `run` is given. */
async function shop(tools, replies = {}) {
  let plan = {};
  const model = await scriptedModel(({ schemaName }) => {
    if (Object.hasOwn(replies, schemaName)) return { json: replies[schemaName] };
    return schemaName ? { json: plan } : 'Done.';
  });
  onTestFinished(() => model.close());
  const agent = defineAgent({ name: 'shop', tools, memory: true, model: model.config });
  const { ynuo, home } = await serve(agent);
  return {
    agent,
    home,
    model,
    async run(request, planned) {
      plan = planned;
      const before = model.requests.length;
      const result = await (await ynuo.start(request)).result();
      expect(result).toMatchObject({ status: 'done' });
      return model.requests.slice(before).flatMap(({ schemaName }) => schemaName ?? []);
    },
    cli: (...words) =>
      new Promise((resolve) => {
        const options = { cwd: home, env: { ...process.env, YNUO_HOME: home } };
        execFile(process.execPath, [main, ...words], options, (error, stdout, stderr) =>
          resolve({ status: error?.code ?? 0, stdout, stderr }),
        );
      }),
  };
}

test('the second run of a like goal makes no planner call, and near misses do', async () => {
  const seen = [];
  const { run } = await shop([tool('get_order', 'read', ({ id }) => seen.push(id))]);
  expect(await run({ goal: 'Look up order 1042' }, planFor('get_order', '1042'))).toEqual(['plan']);
  expect(await run({ goal: 'Please look up order 2077.' })).toEqual([]);
  expect(seen).toEqual(['1042', '2077']);
  for (const goal of ['Cancel order 3001', 'Look up order 3001 and 3002', '不要查询订单3001']) {
    expect(await run({ goal }, planFor('get_order', '3001'))).toEqual(['plan']);
  }
});

test('without a principal, a template serves its own context, and the commands reach every context', async () => {
  const { run, cli } = await shop([tool('get_order', 'read', ({ id }) => id)]);
  const lookUp = (name) => run({ goal: 'Look up order 1042', context: { name } }, planFor('get_order', '1042'));
  expect([await lookUp('north'), await lookUp('south'), await lookUp('north')]).toEqual([['plan'], ['plan'], []]);
  expect((await cli('templates', 'list')).stdout.match(/shop in context \w{8}/g)).toHaveLength(2);
  expect((await cli('memory', 'forget', '--all', '--agent', 'shop')).stderr).toContain('2 templates');
});

test('a template that fails hands over to the planner and is demoted', async () => {
  const getOrder = tool('get_order', 'read', ({ id }) => {
    if (id === '2077') throw new ToolError('Archived', { retryable: false });
    return id;
  });
  const reflection = { reason: 'It is in the archive.', fix: 'Read the archive.', action: 'replan' };
  const { run, cli } = await shop([getOrder, tool('get_archived', 'read', () => 'old')], { reflection });
  await run({ goal: 'Look up order 1042' }, planFor('get_order', '1042'));
  const calls = await run({ goal: 'Look up order 2077' }, planFor('get_archived', '2077'));
  expect(calls[0]).toBe('reflection');
  expect(JSON.parse((await cli('templates', 'list', '--json')).stdout)).toMatchObject([{ status: 'demoted' }]);
  expect((await cli('memory')).stdout).toContain('It is in the archive. What worked: Read the archive.');
});

test('a template with a write runs once accepted, and its export loads as a template file', async () => {
  const refunded = [];
  const { run, cli, agent, home } = await shop([tool('refund', 'write', ({ id }) => refunded.push(id))]);
  await run({ goal: 'Refund order 1042' }, planFor('refund', '1042'));
  expect(await run({ goal: 'Refund order 2077' }, planFor('refund', '2077'))).toEqual(['plan']);
  const listed = JSON.parse((await cli('templates', 'list', '--json')).stdout);
  expect(listed).toMatchObject([{ status: 'pending', goal: 'refund order <id>' }]);
  const [{ id }] = listed;
  expect((await cli('templates', 'show', id)).stdout).toContain('{{inputs.id}}');
  await cli('templates', 'accept', id);
  expect(await run({ goal: 'Refund order 3001' })).toEqual([]);

  const file = join(home, 'refund.json');
  writeFileSync(file, (await cli('templates', 'export', id, '--name', 'refund')).stdout);
  const { ynuo } = await serve({ ...agent, templates: [file] });
  await (await ynuo.start({ template: 'refund', inputs: { id: '4004' } })).result();
  expect(refunded).toEqual(['1042', '2077', '3001', '4004']);

  await cli('templates', 'remove', id);
  expect(await cli('templates', 'show', id)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('no learned template'),
  });
});

test('the second run goes straight to the new address of a page that moved', async () => {
  const asked = [];
  const finder = tool('find_page', 'read', () => ({ id: '/new' }), { correctedArgs: (_, { id }) => ({ id }) });
  const fetchPage = ({ id }) => {
    asked.push(id);
    if (id === '/old') throw new ToolError('Not found', { retryable: false });
    return 'The page';
  };
  const { run } = await shop([tool('fetch_page', 'read', fetchPage, { fallback: finder })]);
  const plan = { steps: [{ id: 'page', tool: 'fetch_page', args: { id: '/old' } }] };
  await run({ plan });
  await run({ plan });
  expect(asked).toEqual(['/old', '/new']);
});

test('the planner is told of the session and of preferences, until they are forgotten', async () => {
  const preferences = {
    preferences: [{ topic: 'order details', quote: 'I prefer short order details', everyTask: false }],
  };
  const { run, cli, model } = await shop([tool('get_order', 'read', () => 'paid')], { preferences });
  const who = { session: 's', principal: { id: 'ann' } };
  const told = async (goal) => {
    await run({ goal, ...who }, planFor('get_order', '1042'));
    return model.requests.findLast(({ schemaName }) => schemaName === 'plan').text;
  };
  await told('Look up order 1042. I prefer short order details.');
  const second = await told('Now the same details for the order of March');
  expect(second).toContain('Asked: Look up order 1042');
  expect(second).toContain('The user said: I prefer short order details');

  const [found] = JSON.parse((await cli('memory', 'search', 'order', 'details', '--json')).stdout);
  expect(found).toMatchObject({ agent: 'shop', principal: 'ann', kind: 'preference' });
  expect(await cli('memory', 'forget', found.id, '--principal', 'bob')).toMatchObject({ status: 2 });
  await cli('memory', 'forget', found.id);
  expect(await told('The details of that order again')).not.toContain('The user said');
  await cli('memory', 'forget', '--all', '--agent', 'shop', '--principal', 'ann');
  expect(await told('The details of that order again')).not.toContain('Asked:');
});
