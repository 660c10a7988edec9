// `status === 'done'` narrows `output`.
import { type } from 'arktype';
import { expectTypeOf } from 'vitest';
import { defineAgent, type Json } from 'ynuo';
import type { YnuoClient } from 'ynuo/client';
import { z } from 'zod';

declare const ynuo: YnuoClient;

const agent = defineAgent({
  name: 'sums',
  output: z.object({ total: z.number() }),
  onEnd(ended) {
    if (ended.status === 'done') expectTypeOf(ended.output).toEqualTypeOf<{ total: number }>();
    // @ts-expect-error: the task may have failed.
    ended.output.total;
  },
});

const result = await (await ynuo.start({ agent, goal: 'Add up.' })).result();
if (result.status === 'done') expectTypeOf(result.output).toEqualTypeOf<{ total: number }>();
else expectTypeOf(result.output).toEqualTypeOf<Json | undefined>();
// @ts-expect-error: the task may have failed.
result.output.total;

const arkType = defineAgent({ name: 'arktype', output: type({ total: 'number' }) });
const reply = await (await ynuo.send({ agent: arkType, session: 'chat-7', text: 'Add up.' })).result();
if (reply.status === 'done') expectTypeOf(reply.output).toEqualTypeOf<{ total: number }>();

interface Sum {
  total: number;
}
const stated = await ynuo.task<Sum>('id').result();
if (stated.status === 'done') expectTypeOf(stated.output).toEqualTypeOf<Sum>();
const nullable = await ynuo.task<Sum | null>('id').result();
if (nullable.status === 'done') expectTypeOf(nullable.output).toEqualTypeOf<Sum | null>();

const untyped = await ynuo.task('id').result();
if (untyped.status === 'done') expectTypeOf(untyped.output).toEqualTypeOf<Json | undefined>();
