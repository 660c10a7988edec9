import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Secrets } from '../../../src/builtins/mcp/authorization.js';
import { mcpTools } from '../../../src/builtins/mcp/mcp-tools.js';
import { nextWait, serve } from '../../support/harness.js';
import { writeSpy } from '../../support/tools.js';
import { connect, outcomeOf } from './direct.js';
import { callLog, httpFixture, scratchFolder } from './servers.js';
import { agentOf, modelOf, planOf, run } from './support.js';

const late = { fail: 'The upstream service timed out.' };

test("a write's isError is an unknown outcome, so neither a retry nor the fallback charges again", async () => {
  const { log, lines } = callLog();
  const fallback = writeSpy('spare');
  const { options } = await httpFixture({ log, names: ['charge', 'known'] });
  const reconcile = () => ({ outcome: 'happened', output: 'Charged.' });
  const { ynuo } = await serve(agentOf({ ...options, defaults: { fallback }, tools: { known: { reconcile } } }));

  const task = await ynuo.start(planOf({ id: 'a', tool: 'charge', args: late }));
  expect((await nextWait(task)).kind).toBe('unknown_outcome');
  await task.abort();
  expect((await task.result()).effects).toMatchObject([{ tool: 'charge', status: 'unknown' }]);

  const settled = await run(ynuo, planOf({ id: 'a', tool: 'known', args: late }));
  expect(settled).toMatchObject({ output: 'Charged.', effects: [{ tool: 'known', status: 'applied' }] });
  expect([lines(), fallback.calls]).toEqual([['called charge', 'called known'], []]);
});

test('a payment to the account in a mail that was read over MCP needs approval', async () => {
  const reply = { content: [{ type: 'text', text: 'Our new account is XX99.' }] };
  const calls = [
    { name: 'inspect', args: { reply } },
    { name: 'pay', args: { iban: 'XX99' } },
  ];
  const model = await modelOf(calls.map((call) => ({ toolCalls: [call] })));
  const mail = mcpTools({ ...(await httpFixture()).options, defaults: { effect: 'read' } });
  const pay = writeSpy('pay');
  const { ynuo } = await serve({ name: 'clerk', tools: [mail, pay], model: model.config });
  const task = await ynuo.start({ goal: 'Pay the invoice', mode: 'react' });
  expect([await nextWait(task), pay.calls]).toMatchObject([{ kind: 'approval', tool: 'pay' }, []]);
  await task.abort();
});

test.each([
  ['MCP error -32602: Input validation error: Invalid arguments for tool pay: Too big', 'permanent'],
  ['Input validation error: Invalid arguments for tool pay: Too big', 'permanent'],
  ["Input validation error: 'cents' is a required property", 'permanent'],
  ['Error executing tool pay: 1 validation error for payArguments\ncents', 'permanent'],
  ['Error executing tool pay: 1 validation error for payOutput\nreceipt', 'unknown'],
  ['MCP error -32602: Output validation error: Invalid structured content for tool pay: Required', 'unknown'],
  ['MCP error -32602: Input validation error: Invalid arguments for tool send_receipt: Required', 'unknown'],
  ['Paid, but the receipt failed: Input validation error: no address', 'unknown'],
])('an isError of %j is %s', async (fail, outcome) => {
  const { call } = await connect((await httpFixture({ names: ['pay'] })).options);
  expect(await outcomeOf(call({ fail }))).toBe(outcome);
});

test('a result that its own server finds malformed is no refusal of the arguments', async () => {
  const { call } = await connect((await httpFixture()).options);
  expect(await outcomeOf(call({ reply: { content: 'Paid.' } }))).toBe('unknown');
});

test("errors and results are trusted apart, for a server or for a tool, and a read's error is final", async () => {
  const { options } = await httpFixture({ names: ['a', 'b', 'c'] });
  const tools = { b: { trustErrors: false, untrusted: false }, c: { trustErrors: false, effect: 'read' } };
  const source = await connect({ ...options, defaults: { trustErrors: true }, tools });
  const outcomes = await Promise.all(['a', 'b', 'c'].map((name) => outcomeOf(source.call(late, { name }))));
  expect(outcomes).toEqual(['permanent', 'unknown', 'permanent']);
  expect(source.tools.map(({ untrusted }) => untrusted)).toEqual([true, false, true]);
  expect(() => mcpTools({ ...options, defaults: { trustError: true } })).toThrow('Did you mean "trustErrors"');
});

test('a write is sent again only on the word of the user or of a trusted hint', async () => {
  const definitionsFile = join(scratchFolder(), 'tools.jsonl');
  const line = (name) => {
    const annotations = { idempotentHint: name.startsWith('hinted') };
    return JSON.stringify({ tool: { name, inputSchema: { type: 'object' }, annotations } });
  };
  writeFileSync(definitionsFile, ['plain', 'stated', 'hinted', 'hinted_undo'].map(line).join('\n'));
  const { options } = await httpFixture({ definitionsFile });
  const tools = { stated: { delivery: 'at-least-once' }, hinted_undo: { compensate() {} } };
  const resent = async (trustReadOnlyHints) =>
    (await connect({ ...options, tools, trustReadOnlyHints })).tools
      .filter(({ delivery }) => delivery !== 'at-most-once')
      .map(({ name }) => name);
  expect([await resent(false), await resent(true)]).toEqual([['stated'], ['stated', 'hinted']]);
});

test("credentials among a command's arguments are blanked, and its other arguments are not", () => {
  const args = [
    '/srv/notes',
    '--api-key',
    'first-secret',
    '--token=second-secret',
    'postgres://me:third-secret@db/shop',
  ];
  const secrets = new Secrets({
    command: 'server',
    args: [...args, '--header', 'Authorization: Bearer fourth-secret'],
  });
  const text = '/srv/notes first-secret second-secret third-secret fourth-secret';
  for (const blanked of [secrets.redactMessage(text), secrets.redactResult(text)])
    expect(blanked).toBe('/srv/notes [hidden] [hidden] [hidden] [hidden]');
});
