import { expect, onTestFinished, test } from 'vitest';
import { withContext } from 'ynuo';
import { createTestEnvironment } from 'ynuo/testing';
import { z } from 'zod';
import { temporalAddress } from '../support/temporal-address.js';

test('a task that is done has the output that its type promises, also one too large to come inline', async () => {
  const { defineAgent, defineTool } = withContext<{ length: number }>();
  const input = z.object({ at: z.date() });
  const write = defineTool({
    name: 'write',
    description: 'Writes a long text.',
    effect: 'read',
    input,
    run: ({ at }, { context }) => ({ year: at.getUTCFullYear(), text: 'word '.repeat(context.length / 5) }),
  });
  const output = z.object({ year: z.number(), text: z.string() });
  const agent = defineAgent({ name: 'writer', input, output, tools: [write] });
  const { client, close } = await createTestEnvironment({ agents: [agent], address: temporalAddress() });
  onTestFinished(close);

  const plan = { steps: [{ id: 'write', tool: 'write', args: { at: '{{inputs.at}}' } }] };
  const task = await client.start({ agent, plan, inputs: { at: new Date(0) }, context: { length: 1_100_000 } });
  const result = await task.result();
  expect([result.status, result.output.year, result.output.text.length]).toEqual(['done', 1970, 1_100_000]);

  const byId = await client.task(task.id).result();
  expect([byId.output, byId.outputRef]).toEqual([undefined, result.outputRef]);
});
