// `context` is typed once, for an agent's tools and callbacks.
import { expectTypeOf } from 'vitest';
import * as plain from 'ynuo';
import { type Agent, type JsonObject, type ToolContext, withContext } from 'ynuo';
import type { YnuoClient } from 'ynuo/client';
import { crashTest, createTestEnvironment } from 'ynuo/testing';
import { mcpTools, webCollect } from 'ynuo/tools';
import { createWorker } from 'ynuo/worker';
import { z } from 'zod';

interface Shop {
  tenant: string;
  refundLimit: number;
}
const { defineAgent, defineTool } = withContext<Shop>();
declare const ynuo: YnuoClient;
declare const shop: Shop;
declare function tenantOf(call: ToolContext<Shop>): string;

const refund = defineTool({
  name: 'refund',
  description: 'Refunds an amount.',
  input: z.object({ amount: z.number() }),
  run(args, call) {
    expectTypeOf(args).toEqualTypeOf<{ amount: number }>();
    expectTypeOf(call.context).toEqualTypeOf<Shop>();
    call.progress('Started.');
    return tenantOf(call);
  },
  approval: (_args, { context }) => expectTypeOf(context).toEqualTypeOf<Shop>(),
  compensate: (_args, _output, { context }) => expectTypeOf(context).toEqualTypeOf<Shop>(),
  reconcile(_args, { context }) {
    expectTypeOf(context).toEqualTypeOf<Shop>();
    return { outcome: 'absent' };
  },
  resource: { name: (context) => String(expectTypeOf(context).toEqualTypeOf<Shop>()), limit: 1 },
});

const bare = { name: 'bare', description: 'Does nothing.', input: z.object({}), run: () => null };
const untyped = plain.defineTool({
  ...bare,
  run: (_args, { context }) => expectTypeOf(context).toEqualTypeOf<JsonObject>(),
});
const needsLess = withContext<{ tenant: string }>().defineTool(bare);
const needsMore = withContext<Shop & { region: string }>().defineTool(bare);

const agent = defineAgent({
  name: 'support',
  input: z.object({ orderId: z.string() }),
  tools: [refund, untyped, needsLess, webCollect(), mcpTools({ name: 'files', command: 'files-server' })],
  team: [plain.defineAgent({ name: 'member' })],
  instructions: (context) => String(expectTypeOf(context).toEqualTypeOf<Shop>()),
  model: (context) => String(expectTypeOf(context).toEqualTypeOf<Shop>()),
  observer: { model: (context) => String(expectTypeOf(context).toEqualTypeOf<Shop>()) },
  onWaiting: (_wait, { context }) => expectTypeOf(context).toEqualTypeOf<Shop>(),
  onEnd: (_result, { context }) => expectTypeOf(context).toEqualTypeOf<Shop>(),
});
// @ts-expect-error: the agent's context lacks what the tool needs.
defineAgent({ name: 'support', tools: [needsMore] });
// @ts-expect-error: an agent whose context has no type promises its tools nothing.
plain.defineAgent({ name: 'support', tools: [refund] });
// @ts-expect-error: a member gets its controller's context.
withContext<{ tenant: string }>().defineAgent({ name: 'controller', team: [agent] });
// @ts-expect-error: a context is JSON.
withContext<{ database: { query(): void } }>();

const goal = 'Refund it.';
ynuo.start({ agent, goal, context: shop, inputs: { orderId: '1042' } });
ynuo.send({ agent, session: 'chat-7', text: goal, context: shop });
// @ts-expect-error: there is no context.
ynuo.start({ agent, goal });
// @ts-expect-error: a field is missing.
ynuo.start({ agent, goal, context: { tenant: 'north' } });
// @ts-expect-error: the wrong type.
ynuo.send({ agent, session: 'chat-7', text: goal, context: { tenant: 'north', refundLimit: '100' } });
// @ts-expect-error: the inputs are still typed.
ynuo.start({ agent, goal, context: shop, inputs: { orderId: 1042 } });

const agents: Agent[] = [agent];
createWorker({ agents });
createTestEnvironment({ agents: [agent] });
crashTest(refund, { context: shop, countEffects: () => 0 });
ynuo.messages({ agent, session: 'chat-7' });
