import { z } from 'zod';
import { date, decimal, flag, int, number, read, rows, text, time, write } from '../jobs-schema.mjs';

const address = z.object({ street: text, city: text, postcode: text.nullable(), country: text });
const order = {
  id: text,
  customerEmail: text,
  address,
  promisedOn: date,
  value: decimal,
  parcels: rows({
    id: text,
    weightKg: number,
    sizeCm: z.object({ length: number, width: number, height: number }),
    hazardous: flag.optional(),
  }),
};
const shipment = {
  id: text,
  orderId: text,
  carrier: text,
  cost: decimal,
  shippedOn: date,
  promisedOn: date,
  deliveredOn: date.nullable(),
};

const tools = [
  read('listReadyOrders', 'Lists packed orders that have no label yet.', {}, { orders: rows(order) }),
  read('getOrder', 'Gets an order. Amounts are in dollars.', { orderId: text }, order),
  read(
    'getRates',
    'Quotes carriers for all parcels of an order.',
    { orderId: text },
    {
      rates: rows({
        id: text,
        carrier: text,
        price: decimal,
        transitDays: int,
        takesHazardous: flag,
        surcharges: rows({ name: text, amount: decimal }),
      }),
    },
  ),
  read(
    'listShipments',
    'Lists shipments sent between two dates, inclusive.',
    { from: date, to: date, carrier: text.optional() },
    { shipments: rows(shipment) },
  ),
  read(
    'track',
    'Gets a shipment with its scans, in no fixed order.',
    { shipmentId: text },
    {
      ...shipment,
      scans: rows({
        at: time,
        code: z.enum(['collected', 'in_transit', 'failed_attempt', 'damaged', 'delivered']),
        place: text.nullable(),
      }),
    },
  ),
  write(
    'buyLabel',
    'Ships an order at a quoted rate.',
    { orderId: text, rateId: text, insuredValue: decimal.optional() },
    { shipmentId: text, trackingUrl: text, cost: decimal },
  ),
  write(
    'loadVan',
    'Assigns orders to one of our own vans, in delivery order.',
    { vanId: text, orderIds: z.array(text).min(1), on: date },
    { manifestId: text },
  ),
  write(
    'fileClaim',
    'Files a claim with the carrier.',
    { shipmentId: text, reason: z.enum(['late', 'lost', 'damaged']), amount: decimal },
    { claimId: text },
  ),
  write('sendEmail', 'Sends an email.', { to: text, subject: text, body: text }, { messageId: text }),
];

const jobs = [
  'File a damage claim for $84.50 on shipment SH-7001.',
  'Ship order R-310 at the cheapest rate, counting surcharges, and email the customer the tracking link.',
  'Today is 2026-03-16. Ship every ready order at the lowest base price that arrives by its promised date, or by the fastest rate if none does.',
  'Ship R-422 by the fastest service under $60 all in, taking the cheaper one on a tie. If any parcel is hazardous, the service must accept that.',
  'Van V-2 carries 800 kg. Load it for 2026-04-07 with ready orders for Denver, earliest promise first, skipping any that no longer fit.',
  'Put each ready order for Austin on the first of vans V-1, V-3 and V-4 that still has room, heaviest order first, at 600 kg per van. Load them for 2026-04-08 and tell me what is left over.',
  'Claim back on the Swiftpost shipments sent in February 2026 that were delivered late: 20% of the cost per day late, up to the full cost.',
  'Among shipments sent in March 2026 and still undelivered, treat those with no scan since 2026-04-01 as lost. Claim the order value plus the shipping cost for each.',
  'Where was shipment SH-7240 last scanned, and when?',
  'Email logistics@example.com a CSV of the shipments sent in May 2026, with one row per carrier: count, total cost and percentage of delivered ones that were on time.',
  'Ask customers whose ready orders have no postcode to send it. Write once per customer, listing all the orders concerned.',
  'What is the billable weight of order R-515? Each parcel counts as the greater of its weight and its volume in cubic centimeters divided by 5000, rounded up to the next half kilo.',
  "Ship the ready orders going outside the US with Globex at its lowest base price, skipping those it doesn't quote. Insure any worth over $200 for 110% of their value.",
  "The postage account holds $450. Buy the cheapest label, surcharges included, for ready orders from most to least valuable, and stop as soon as one can't be paid for.",
  'For undelivered shipments sent from 2026-06-01 to 2026-06-07 with two or more failed attempts, email the customer the dates of the attempts.',
  "Ship R-630 with Northline's cheapest rate as long as its base price is within 5% of the lowest quote. Otherwise take the lowest quote.",
  "If SH-7388 has a damage scan, claim the order's value up to $100 and send the customer the claim ID. If it hasn't, do nothing.",
  'Find orders that were shipped more than once in July 2026. Email finance@example.com their IDs and what the shipments after the first cost us in total.',
  'Load van V-5 for 2026-08-11 with the ready US orders whose postcode starts with 802, sorted by postcode and then street, leaving out anything hazardous. Email dispatch@example.com the manifest ID and the numbered stops.',
  'Check the Swiftpost shipments sent from 2026-09-01 to 2026-09-05 one at a time until you find one scanned in Memphis. Email its ID and scan history to logistics@example.com.',
];

export const shipping = { name: 'shipping', tools, jobs };
