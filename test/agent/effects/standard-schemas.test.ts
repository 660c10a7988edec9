import { randomUUID } from 'node:crypto';
import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import * as v from 'valibot';
import { expect, test } from 'vitest';
import { defineAgent, defineTool, ToolError } from 'ynuo';
import { scriptedModel } from 'ynuo/testing';
import { chain, nextWait, serve } from '../../support/harness.js';

const stamp = (text) => `${text}-${randomUUID()}`;
const libraries = {
  valibot: {
    args: toStandardJsonSchema(
      v.objectAsync({
        ref: v.pipeAsync(
          v.string(),
          v.transformAsync(async (text) => stamp(text)),
        ),
        at: v.date(),
      }),
    ),
    counted: toStandardJsonSchema(
      v.object({
        n: v.pipe(
          v.number(),
          v.transform((n) => n + 1),
        ),
      }),
    ),
  },
  arktype: {
    args: type({ ref: type('string').pipe(stamp), at: 'Date' }),
    counted: type({ n: type('number').pipe((n) => n + 1) }),
  },
};

test('with Valibot and ArkType, a transform is applied once, and everyone sees the same values', async () => {
  const seen = [];
  const model = await scriptedModel(() => '{"n":1}');
  const agents = Object.entries(libraries).map(([name, { args, counted }]) => {
    const book = defineTool({
      name: 'book',
      description: 'Books.',
      input: args,
      output: counted,
      approval: true,
      run(given, { attempt }) {
        seen.push(given);
        if (attempt === 1) throw new ToolError('Busy', { retryAfter: 1 });
        return { n: 1 };
      },
      compensate: (given, output) => void seen.push(given, output),
    });
    const fail = {
      name: 'fail',
      description: 'Fails.',
      input: counted,
      effect: 'read',
      retries: 0,
      run: ({ n }) => Promise.reject(new Error(`Got ${n}`)),
    };
    return [
      defineAgent({ name, tools: [book, fail], input: counted }),
      defineAgent({ name: `${name}-writer`, model: model.config, output: counted }),
    ];
  });
  const { ynuo } = await serve(agents.flat());

  for (const agent of Object.keys(libraries)) {
    const at = '2030-01-31T09:30:00.000Z';
    const plan = chain(
      { id: 'book', tool: 'book', args: { ref: 'a', at } },
      { id: 'fail', tool: 'fail', args: { n: '{{inputs.n}}' } },
    );
    const task = await ynuo.start({ agent, plan, inputs: { n: 1 } });
    const wait = await nextWait(task);
    await task.approve(wait.id, { by: 'ann' });
    expect((await task.result()).reason.message).toContain('Got 3');
    const approved = { ref: wait.args.ref, at: new Date(at) };
    expect(wait.args.ref).toMatch(/^a-[\da-f-]{36}$/);
    expect(seen.splice(0)).toEqual([approved, approved, approved, { n: 2 }]);

    const refused = await ynuo.start({ agent, plan, inputs: { n: 'one' } });
    expect((await refused.result()).reason.code).toBe('invalid_inputs');
    const written = await ynuo.start({ agent: `${agent}-writer`, goal: 'Count', mode: 'direct' });
    expect((await written.result()).output).toEqual({ n: 2 });
  }
  await model.close();
});
