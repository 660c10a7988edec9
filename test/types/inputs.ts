// An agent's `input` schema types `inputs`.
import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import * as v from 'valibot';
import { defineAgent } from 'ynuo';
import type { YnuoClient } from 'ynuo/client';
import { z } from 'zod';

declare const ynuo: YnuoClient;
const goal = 'Refund it.';

const agent = defineAgent({
  name: 'refunds',
  input: z.object({ orderId: z.string(), speed: z.enum(['slow', 'fast']).default('slow') }),
});
ynuo.start({ agent, goal, inputs: { orderId: '1042' } });
ynuo.start({ agent, goal, inputs: { orderId: '1042', speed: 'fast' } });
ynuo.start({ agent, template: 'usual', inputs: { speed: 'fast' } });
// @ts-expect-error: a template excuses only what is left out.
ynuo.start({ agent, template: 'usual', inputs: { orderId: 1042 } });
// @ts-expect-error: the wrong type.
ynuo.start({ agent, goal, inputs: { orderId: 1042 } });
// @ts-expect-error: a field is missing.
ynuo.start({ agent, goal, inputs: { speed: 'fast' } });
// @ts-expect-error: a misspelt field.
ynuo.start({ agent, goal, inputs: { orderId: '1042', sped: 'fast' } });
// @ts-expect-error: a misspelt option.
ynuo.start({ agent, goal, input: { orderId: '1042' } });

interface Order {
  orderId: string;
}
interface Customer {
  email: string;
}
declare const order: Order;
declare const customer: Customer;
ynuo.start({ agent, goal, inputs: order });
// @ts-expect-error: another interface.
ynuo.start({ agent, goal, inputs: customer });

const converting = defineAgent({
  name: 'converting',
  input: z.object({ at: z.date(), id: z.bigint(), length: z.string().transform(Number), rest: z.json().optional() }),
});
ynuo.start({ agent: converting, goal, inputs: { at: new Date(), id: '7', length: '3', rest: [{ a: null }] } });
ynuo.start({ agent: converting, goal, inputs: { at: '2030-01-31', id: 7, length: '3' } });
// @ts-expect-error: a BigInt can't be sent.
ynuo.start({ agent: converting, goal, inputs: { at: '2030-01-31', id: 7n, length: '3' } });
// @ts-expect-error: the caller gives what goes into a transform.
ynuo.start({ agent: converting, goal, inputs: { at: '2030-01-31', id: 7, length: 3 } });

const valibot = defineAgent({ name: 'valibot', input: toStandardJsonSchema(v.object({ orderId: v.string() })) });
ynuo.start({ agent: valibot, goal, inputs: order });
// @ts-expect-error: the wrong type.
ynuo.start({ agent: valibot, goal, inputs: { orderId: 1042 } });

const arkType = defineAgent({ name: 'arktype', input: type({ orderId: 'string' }) });
ynuo.start({ agent: arkType, goal, inputs: order });
// @ts-expect-error: the wrong type.
ynuo.start({ agent: arkType, goal, inputs: { orderId: 1042 } });

ynuo.start({ agent: defineAgent({ name: 'untyped', input: { type: 'object' } }), goal, inputs: customer });
