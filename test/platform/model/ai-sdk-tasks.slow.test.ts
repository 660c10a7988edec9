import { expect, test } from 'vitest';
import { z } from 'zod';
import { eventsOf, historiesOf, runTask, startTask } from '../../support/harness.js';
import { spy } from '../../support/tools.js';
import { anthropicError, claude, gemini, signature } from './providers.js';
import { refusal, scripted } from './servers.js';

const providerOptions = { anthropic: { thinking: { type: 'enabled', budgetTokens: 1_024 } } };
const look = () => spy('look', { run: () => ({ owner: 'ann@example.com', colour: 'red' }) });
const calls = [{ name: 'look', args: {} }];
const react = { goal: 'What colour is the parcel?', mode: 'react' };

test('Claude runs a task with an attachment, a tool, masking, streaming and a retry by Temporal', async () => {
  const answer = 'The parcel is red, as the picture shows too.';
  const replies = [
    { thinking: 'I should look it up.', calls },
    { status: 529, body: anthropicError('Overloaded', 'overloaded_error'), headers: { 'retry-after-ms': '10' } },
    { thinking: 'Now I know.', text: answer },
  ];
  const server = await claude((_, index) => replies[index]);
  const prices = { input: 3, output: 15, cachedInput: 0.3, cacheWrite: 3.75 };
  const data = Buffer.from('\x89PNG\r\n\x1a\n and so on', 'latin1');
  const { task, temporal } = await startTask(
    {
      model: { provider: server.model, window: 200_000, prices, providerOptions },
      tools: [look()],
      redact: { personal: true },
    },
    { ...react, attachments: [{ mediaType: 'image/png', data }] },
  );
  const pieces = [];
  for await (const part of task.stream()) if (part.type === 'text') pieces.push(part.text);

  const { status, output, usage } = await task.result();
  expect([status, output, pieces.join(''), server.refused]).toEqual(['done', answer, answer, []]);
  expect(usage).toEqual({
    modelCalls: 2,
    inputTokens: 7_000,
    cachedInputTokens: 6_000,
    outputTokens: 100,
    cost: expect.closeTo((2 * (100 * 3 + 3_000 * 0.3 + 400 * 3.75 + 50 * 15)) / 1e6, 9),
  });
  const { stream, messages } = server.requests[2].body;
  expect(stream).toBe(true);
  expect(messages[0].content[1].source).toEqual({
    type: 'base64',
    media_type: 'image/png',
    data: data.toString('base64'),
  });
  expect(messages[1].content[0]).toEqual({ type: 'thinking', thinking: 'I should look it up.', signature });
  expect(messages[2].content[0].content).toContain('[EMAIL_1]');
  expect(JSON.stringify([server.requests, await historiesOf(temporal, task.id)])).not.toContain('ann@example.com');
  expect((await eventsOf(task)).filter(({ type }) => type === 'model_error')).toHaveLength(1);
});

test('one step passes from an OpenAI server to Claude and on to Gemini, and none gets the signatures of another', async () => {
  const first = await scripted([
    { toolCalls: [{ name: 'look', id: 'functions.look:0' }], fields: { reasoning_content: 'Private.' } },
    refusal(401, 'Revoked'),
  ]);
  const broke = { status: 400, body: anthropicError('Your credit balance is too low') };
  const second = await claude((_, index) =>
    index ? broke : { thinking: 'Again.', calls: [{ name: 'look', args: { side: 2 } }] },
  );
  const third = await gemini(() => 'Red.');
  const model = { ...first.config, fallback: { provider: second.model, providerOptions, fallback: third.model } };
  const { result } = await runTask({ model, tools: [look()] }, react);
  expect(result).toMatchObject({ status: 'done', output: 'Red.', usage: { modelCalls: 3 } });
  expect([...second.refused, ...third.refused]).toEqual([]);
  expect(JSON.stringify([second.requests, third.requests])).not.toContain('Private.');
  expect(JSON.stringify(third.requests)).not.toContain(signature);
});

test("Gemini plans, Claude writes the answer in the output's schema, and the budget holds", async () => {
  const planner = await gemini(() => JSON.stringify({ code: ['const parcel = look({})'], answer: '' }));
  const executor = await claude(() => JSON.stringify({ colours: ['red'] }));
  const output = z.object({ colours: z.array(z.string()).max(3) });
  const model = () => ({ planner: planner.model, default: executor.model });
  const { result, ynuo } = await runTask({ model, tools: [look()], output }, { goal: react.goal });
  expect(result).toMatchObject({ status: 'done', output: { colours: ['red'] } });
  expect([...planner.refused, ...executor.refused]).toEqual([]);

  const limited = await ynuo.start({ goal: react.goal, limits: { maxTokens: 3_000 } });
  expect(await limited.result()).toMatchObject({ reason: { code: 'max_tokens' }, usage: { modelCalls: 1 } });
});
