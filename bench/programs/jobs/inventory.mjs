import { z } from 'zod';
import { date, flag, int, number, read, rows, text, time, write } from '../jobs-schema.mjs';

const tools = [
  read(
    'listProducts',
    'Lists the products.',
    { category: text.optional() },
    {
      products: rows({
        sku: text,
        name: text,
        category: text,
        unitCost: number,
        reorderPoint: int,
        caseSize: int,
        discontinued: flag,
      }),
    },
  ),
  read(
    'getStock',
    'Gives the stock of a product, keyed by warehouse ID.',
    { sku: text },
    { warehouses: z.record(text, z.object({ onHand: int, reserved: int })) },
  ),
  read(
    'listLots',
    'Lists the lots in a warehouse.',
    { warehouseId: text },
    { lots: rows({ id: text, sku: text, quantity: int, receivedOn: date, expiresOn: date.nullable() }) },
  ),
  read(
    'getOffers',
    'Gets supplier offers for a product, in dollars.',
    { sku: text },
    { offers: rows({ supplierId: text, unitPrice: number, minimum: int, leadDays: int, freight: number.optional() }) },
  ),
  read(
    'getKit',
    'Gets the parts needed for one kit.',
    { kitId: text },
    { parts: rows({ sku: text, quantity: int, substitutes: z.array(text) }) },
  ),
  write(
    'placeOrder',
    'Orders from a supplier.',
    { supplierId: text, warehouseId: text, lines: rows({ sku: text, quantity: int.positive() }) },
    { orderId: text, total: number, arrivesOn: date },
  ),
  write(
    'transferStock',
    'Moves stock between warehouses.',
    { sku: text, from: text, to: text, quantity: int.positive() },
    { transferId: text },
  ),
  write(
    'adjustStock',
    'Adds to or subtracts from the stock on hand.',
    { sku: text, warehouseId: text, change: int, lotId: text.optional(), reason: text },
    { onHand: int },
  ),
  write('postToChannel', 'Posts to a staff channel.', { channel: text, message: text }, { postedAt: time }),
];

const jobs = [
  'Move 40 units of BOLT-M8 from warehouse EAST to WEST.',
  'Order 500 GLOVE-L for EAST from the supplier that is cheapest including freight, among those whose minimum we meet.',
  'The count at NORTH found 112 of TAPE-50, 0 of WRAP-10 and 75 of BOX-S. Correct the stock wherever our records differ.',
  'Write off all lots at SOUTH that expired before 2026-07-01, and post the total loss at cost to #finance.',
  "Take 260 units of FLOUR-25 out of EAST for production, using the lots that expire soonest first. If there isn't enough in all, take nothing and tell me.",
  'WEST needs 300 more CABLE-2M. Pull unreserved stock from the other warehouses, starting with the one that has the most, and post any shortfall to #purchasing.',
  'For active packaging products whose on-hand stock at EAST is under the reorder point, order enough to reach twice that point, rounded up to whole cases. Put it all in one order to supplier S-4.',
  'How many DESK-KIT kits can we build from unreserved stock at NORTH, and which part limits us?',
  'Buy the parts for 50 SHELF-KIT kits for WEST, each from the supplier with the lowest unit price. Place only one order per supplier.',
  'Today is 2026-08-03 and SOUTH needs 80 FILTER-9 by 2026-08-12. Order from the first listed supplier that can make it in time, or alert #purchasing if none can.',
  'Move all unreserved stock of discontinued products from every other warehouse to OUTLET.',
  'Post to #finance the value at cost of the lots in EAST, one line per category and a grand total.',
  "Share the unreserved HEATER-3 stock at CENTRAL equally among EAST, WEST and NORTH. Whatever doesn't divide evenly stays put.",
  'Spend at most $2,000 on MASK-N95 for NORTH with supplier S-9, freight included. Order as many as that buys, provided it reaches their minimum.',
  'List in #warehouse the five oldest lots at WEST, with the product name and days in storage as of 2026-09-15.',
  "Send the parts for one PUMP-KIT from CENTRAL to SOUTH. Where a part lacks unreserved stock, send its first substitute that has enough, and tell me which parts couldn't be covered.",
  'Check all electronics for warehouses where more is reserved than is on hand. Post a single list to #warehouse, and stay quiet if there are none.',
  'Three cases of JAR-500 were dropped at EAST. Write them off, and warn #purchasing if what remains there is below the reorder point.',
  'Order 1,000 LABEL-A6 for CENTRAL, 70% from the supplier with the lowest unit price and 30% from the runner-up, or all from one if there is only one. Post the order IDs and the later arrival date to #purchasing.',
  'For which products in the tools category is the best supplier price more than 8% above our recorded unit cost?',
];

export const inventory = { name: 'inventory', tools, jobs };
