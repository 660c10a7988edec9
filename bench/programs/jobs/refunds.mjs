import { z } from 'zod';
import { date, flag, int, number, read, rows, text, time, write } from '../jobs-schema.mjs';

const order = {
  id: text,
  customerId: text,
  total: number,
  refunded: number,
  shippingFee: number,
  placedAt: time,
  deliveredOn: date.nullable(),
};

const tools = [
  read(
    'getOrder',
    'Gets an order with its items and payments. Amounts are in euros.',
    { orderId: text },
    {
      ...order,
      items: rows({ sku: text, name: text, quantity: int, unitPrice: number, finalSale: flag }),
      payments: rows({ id: text, method: z.enum(['card', 'gift_card', 'paypal']), amount: number }),
    },
  ),
  read(
    'searchOrders',
    'Finds orders, one page at a time.',
    { customerId: text.optional(), sku: text.optional(), cursor: text.optional() },
    { orders: rows(order), nextCursor: text.nullable() },
  ),
  read(
    'getCustomer',
    'Gets a customer.',
    { customerId: text },
    { firstName: text, tier: z.enum(['basic', 'silver', 'gold']), storeCredit: number },
  ),
  read(
    'listOpenReturns',
    'Lists returns awaiting a decision.',
    {},
    rows({
      id: text,
      orderId: text,
      customerId: text,
      openedOn: date,
      receivedOn: date.nullable(),
      reason: text,
      value: number,
      condition: z.enum(['sealed', 'opened', 'damaged']).optional(),
    }),
  ),
  write(
    'refund',
    'Refunds money, to the first payment unless one is named.',
    { orderId: text, amount: number.positive(), paymentId: text.optional(), note: text.optional() },
    { refundId: text, expectedOn: date },
  ),
  write('grantCredit', 'Adds store credit.', { customerId: text, amount: number.positive() }, { balance: number }),
  write(
    'closeReturn',
    'Closes a return. Moves no money.',
    { returnId: text, outcome: z.enum(['accepted', 'rejected', 'expired']) },
    { closedAt: time },
  ),
  write('messageCustomer', 'Sends a customer a message.', { customerId: text, message: text }, { messageId: text }),
];

const jobs = [
  'Give customer C-310 15 euros of store credit.',
  'Refund whatever has not been refunded yet on order O-7712, and tell the customer when to expect the money.',
  'Refund the shipping fee on the latest order of customer C-88, unless shipping was free.',
  "Today is 2026-02-18. If order O-5531 was delivered at most 30 days ago, refund all its items that aren't final sale; otherwise tell the customer that it isn't eligible.",
  'Accept and refund every open return that we have received: full value if sealed, 85% if opened, rounded to the cent. Leave the others open.',
  'Refund 120 euros on order O-9004, to gift cards first and then to its other payments, never giving a payment more than it paid.',
  'Refund 50 euros on order O-9010, spread over its payments in proportion to their amounts. The last payment takes the rounding difference.',
  'SKU KET-200 is recalled. Go through all pages of orders containing it and send each customer one message asking them to stop using the kettle.',
  'Close as expired all returns opened more than 21 days before 2026-06-01 that never arrived.',
  'What are the reasons for the open returns, with the count and total value of each, most frequent first?',
  'LAMP-4 dropped to 39.90 just after order O-6120 was placed. If the customer paid more than that, refund the difference for each unit.',
  'Apologize by first name to customers C-14, C-52 and C-97 for the outage. Give gold members 20 euros of credit, silver 10 and the rest 5, and mention the new balance.',
  'We have 300 euros for goodwill. Give 25 euros of credit to each customer with an open return, longest waiting first and once per person, while the money lasts.',
  'Order O-4408 should have had our three-for-two offer. If it has at least three units in all, refund the price of the cheapest unit.',
  'Check whether the payments on order O-3019 add up to more than its total. If so, refund the excess not already refunded to the last payment.',
  'What percentage of everything customer C-205 has ever spent was refunded, to one decimal?',
  'Reject the open returns whose order consists only of final sale items, and tell each customer which items those were.',
  'Customer C-61 takes store credit instead of cash for all their received open returns. Accept them and grant one credit for the combined value plus a 10% bonus, with the bonus capped at 30 euros.',
  'Order O-8125 was promised for 2026-01-12. Refund 2 euros for each day it came late, up to the shipping fee, and do nothing if it is still undelivered.',
  'We owe customer C-140 a refund of 35 euros. Put it on their newest order that still has that much unrefunded, or give it as store credit if none does.',
];

export const refunds = { name: 'refunds', tools, jobs };
