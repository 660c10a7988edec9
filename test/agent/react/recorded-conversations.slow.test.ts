import { expect, test, vi } from 'vitest';
import { mapFewAtOnce } from '../../support/few-at-once.js';
import { withAgents } from '../../support/harness.js';
import { hasData, readJson, readJsonLines } from '../../support/shared-data.js';
import { callsArePaired, modelFrom, tool, toolMessages } from './support.js';

vi.setConfig({ testTimeout: 600_000 });

test.skipIf(!hasData('airline-trajectories'))('recorded conversations replay with their calls in order', async () => {
  const conversations = new Map(
    readJsonLines('airline-trajectories', 'trajectories.jsonl').map(({ id, messages }) => [
      id,
      {
        goal: `[${id}] ${messages[0].content}`,
        replies: messages.filter((message) => message.tool_calls?.length),
        results: messages.filter(({ role }) => role === 'tool').map(({ content }) => content),
        made: new Map(),
      },
    ]),
  );
  // The model goes by what it is sent, and the tools by the request ID, as a real model and service would.
  const model = await modelFrom((request) => {
    const conversation = conversations.get(/\[(airline-[\d-]+)\]/.exec(request.text)[1]);
    const round = toolMessages(request).length;
    const last = conversation.results[round - 1] ?? '';
    if (!request.text.includes(last) || !callsArePaired(request)) throw new Error('the last result is missing');
    const reply = conversation.replies[round];
    const toolCalls = reply?.tool_calls.map(({ id, function: { name, arguments: args } }) => ({ id, name, args }));
    return reply ? { text: reply.content ?? '', toolCalls } : 'Goodbye.';
  });
  const tools = readJson('airline-trajectories', 'tools.json').map(({ name, description, parameters, write }) => {
    const run = (args, { taskId, requestId }) => {
      const { made, results } = conversations.get(taskId);
      return results[made.set(requestId, [name, args]).size - 1];
    };
    // The airline reports a failure as a result, and its agent then makes the same write again.
    return tool(name, run, { description, input: parameters, effect: write ? 'write' : 'read', repeatable: true });
  });

  const agent = { name: 'airline', model: model.config, tools, limits: { maxReactSteps: 30 } };
  const results = await withAgents([agent], ({ ynuo }) =>
    mapFewAtOnce(conversations, async ([id, { goal }]) =>
      (await ynuo.start({ agent: 'airline', id, goal, mode: 'react' })).result(),
    ),
  );
  expect(results.map(({ output, reason }) => reason ?? output)).toEqual(Array(140).fill('Goodbye.'));
  for (const { made, replies } of conversations.values()) {
    const recorded = replies.flatMap(({ tool_calls: calls }) => calls.map(({ function: each }) => each));
    expect([...made.values()]).toEqual(recorded.map(({ name, arguments: args }) => [name, JSON.parse(args)]));
  }
});
