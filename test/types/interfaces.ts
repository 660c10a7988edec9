// A value that is typed by an interface is accepted wherever JSON is.
import { defineAgent, defineTool, type Plan } from 'ynuo';
import type { Task, YnuoClient } from 'ynuo/client';
import { createHandler } from 'ynuo/http';
import { crashTest } from 'ynuo/testing';
import { agentTask } from 'ynuo/workflows';
import { z } from 'zod';

interface Line {
  sku: string;
  parts?: Line[];
}
interface Order {
  id: string;
  note?: string;
  lines: readonly Line[];
}
declare const order: Order;
declare const ynuo: YnuoClient;
declare const task: Task;
const goal = 'Ship it.';
const principal = { id: 'ann' };

ynuo.start({ goal, inputs: order, context: order });
ynuo.start({ agent: defineAgent({ name: 'shop' }), goal, inputs: { order }, context: { orders: [order] } });
ynuo.send({ session: 'chat-7', text: goal, context: order });
agentTask({ goal, inputs: order, context: order });
createHandler({ client: ynuo, agent: 'shop', authorize: () => ({ principal, context: order }) });
task.emit('paid', order);
task.answer('id', [order]);
task.approve('id', { args: order });
task.resolve('id', { outcome: 'happened', output: order });

export const plan: Plan = {
  steps: [
    { id: 'ship', tool: 'ship', args: order, forEach: [order] },
    { id: 'tell', agent: 'mail', instruction: goal, inputs: order },
  ],
  output: { order },
};

const ship = defineTool({
  name: 'ship',
  description: 'Ships an order.',
  input: z.object({ id: z.string() }),
  run(_args, { progress }) {
    progress(order);
    // @ts-expect-error: a function.
    progress(() => 1);
    return order;
  },
  reconcile: () => ({ outcome: 'happened', output: order }),
  correctedArgs: () => order,
});
crashTest(ship, { args: order, context: order, countEffects: () => 0 });

// @ts-expect-error: a function would be lost on the way.
ynuo.start({ goal, context: { database: { query: () => [] } } });
// @ts-expect-error: so would the entries of a Map.
ynuo.start({ goal, inputs: { stock: new Map<string, number>() } });
// @ts-expect-error: a missing await.
ynuo.send({ session: 'chat-7', text: goal, context: Promise.resolve(order) });
// @ts-expect-error: inputs have names.
ynuo.start({ goal, inputs: 'order' });
// @ts-expect-error: a missing await.
task.emit('paid', Promise.resolve(order));
// @ts-expect-error: a BigInt can't be sent.
task.answer('id', { amount: 1n });
