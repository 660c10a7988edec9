import { expect, test } from 'vitest';
import support from '../../examples/support-desk/ynuo.config.js';
import { eventsOf, nextWait, serve } from '../support/harness.js';

test("the support desk refunds a customer's order once, however many tickets ask for it", async () => {
  const { ynuo } = await serve(support);
  const refund = (id, amount = 48) =>
    ynuo.start({
      principal: { id },
      plan: { steps: [{ id: 'refund', tool: 'refund_order', args: { orderId: '1040', amount } }] },
    });
  async function confirmed(task) {
    await task.approve((await nextWait(task)).id);
    return (await task.result()).output;
  }

  const receipt = await confirmed(await refund('ann'));
  const second = await refund('ann');
  expect(await second.result()).toMatchObject({ status: 'done', output: receipt });
  expect((await eventsOf(second)).filter(({ type }) => ['waiting', 'tool_call'].includes(type))).toEqual([]);
  expect((await (await refund('ann', 47)).result()).reason.code).toBe('already_done');
  expect(await confirmed(await refund('bob'))).toEqual({
    refunded: 48,
    receipt: expect.not.stringMatching(receipt.receipt),
  });
});
