// An agent that settles invoices in about ten steps, and the changes that are planted in it.
import { randomUUID } from 'node:crypto';
import { defineAgent, defineTool } from 'ynuo';
import { z } from 'zod';

export const kinds = ['model', 'rent', 'parts', 'travel'];

/** Every fact follows from the invoice's number, so the benchmark knows which tasks a change must touch. */
export const factsOf = (id) => ({
  id,
  kind: kinds[id % 4],
  vendor: id % 17,
  cents: 100 + ((id * 37) % 900),
  currency: id % 11 === 0 ? undefined : 'EUR',
  region: id % 7,
});

const lookUps = ['vendor', 'order', 'delivery', 'budget', 'contract', 'history'];

function templateOf(name, { memo = name, payee = '{{steps.vendor.iban}}', mails = true, extra = [] }) {
  const args = { id: '{{inputs.id}}' };
  const reads = ['invoice', ...lookUps].map((tool) => ({ id: tool, tool, args }));
  const fields = { cents: '{{steps.invoice.cents}}', currency: '{{js: steps.invoice.currency}}' };
  const writes = [
    { id: 'pay', tool: 'pay', args: { ...args, ...fields, iban: payee, memo }, requires: lookUps },
    { id: 'book', tool: 'book', args: { ...args, transfer: '{{steps.pay.transfer}}' } },
    ...(mails ? [{ id: 'mail', tool: 'mail', args, requires: ['book'] }] : []),
  ];
  return { name, inputs: { id: { type: 'number' } }, steps: [...reads, ...writes, ...extra] };
}

/** The scripted planner obeys a line of the instructions such as `Vendor 3: skip`. */
export function planFor({ text }) {
  const id = Number(text.match(/Settle invoice (\d+)/)[1]);
  const [, order] = text.match(new RegExp(`Vendor ${factsOf(id).vendor}: (\\w+)`)) ?? [];
  const iban = order === 'divert' ? '"XX00"' : 'vendorFound.iban';
  const cents = order === 'halve' ? 'invoiceFound.cents / 2' : 'invoiceFound.cents';
  const code = [
    ...['invoice', ...lookUps].map((tool) => `const ${tool}Found = ${tool}({id: ${id}})`),
    `const paid = pay({id: ${id}, iban: ${iban}, cents: ${cents}, currency: invoiceFound.currency, memo: "model"})`,
    ...(order === 'unbooked' ? [] : [`book({id: ${id}, transfer: paid.transfer})`]),
    `mail({id: ${id}})`,
    ...(order === 'remind' ? [`mail({id: ${id}, reminder: true})`] : []),
  ];
  return { code: order === 'skip' ? code.slice(0, 7) : code, answer: '' };
}

export function agentWith(
  model,
  { pay: payOptions, fields, invoice, templates = {}, ...options } = {},
  onCall = () => {},
) {
  const tool = (name, effect, run, more) =>
    defineTool({
      ...{ name, effect, description: `The ${name} of an invoice.`, input: z.looseObject({ id: z.number() }) },
      run: (args) => onCall() ?? run(args),
      ...more,
    });
  const transfer = ({ id }) => ({ transfer: `T${id}` });
  const input = z.object({
    ...{ id: z.number(), iban: z.string(), cents: z.number(), memo: z.string() },
    currency: z.string().default('EUR'),
    reference: z.string().default(() => randomUUID()),
    ...fields,
  });
  const caps = [{ name: 'daily', amount: ({ cents }) => cents, max: 100_000_000, per: '24h' }];
  return defineAgent({
    name: 'payables',
    model,
    tools: [
      tool('invoice', 'read', ({ id }) => factsOf(id), invoice),
      ...lookUps.map((name) => tool(name, 'read', ({ id }) => ({ iban: `DE${factsOf(id).vendor}`, other: 'GB1' }))),
      tool('pay', 'write', transfer, { input, once: ({ id }) => id, caps, simulate: transfer, ...payOptions }),
      tool('book', 'write', () => 'booked', { simulate: () => 'booked' }),
      tool('mail', 'write', () => 'sent', { simulate: () => 'sent' }),
    ],
    templates: kinds.slice(1).map((name) => templateOf(name, templates[name] ?? {})),
    ...options,
  });
}

const told = (vendor, order) => [
  `reply: ${order}`,
  { instructions: `Vendor ${vendor}: ${order}` },
  (facts) => facts.kind === 'model' && facts.vendor === vendor,
];
const inTemplate = (what, kind, change) => [
  `template: ${what}`,
  { templates: { [kind]: change } },
  (facts) => facts.kind === kind,
];
const copy = { id: 'copy', tool: 'mail', args: { id: 0 } };
const failsOn = (test) => z.looseObject({ id: z.number(), region: z.number() }).extend(test);

/** Each is a name, the options that make it, and which tasks it touches. */
export const plantedChanges = [
  ...['divert', 'halve', 'skip', 'unbooked', 'remind'].map((order, vendor) => told(vendor + 1, order)),
  inTemplate('another memo', 'rent', { memo: 'lease' }),
  inTemplate('another payee', 'parts', { payee: '{{steps.vendor.other}}' }),
  inTemplate('no mail', 'travel', { mails: false }),
  inTemplate('a further mail', 'rent', { extra: [copy] }),
  inTemplate('a fixed payee', 'travel', { payee: 'FR7' }),
  ['schema: another default', { fields: { currency: z.string().default('USD') } }, ({ currency }) => !currency],
  ['schema: a maximum', { fields: { cents: z.number().max(950) } }, ({ cents }) => cents > 950],
  ['schema: rounding', { fields: { cents: z.number().transform((n) => n - (n % 2)) } }, ({ cents }) => cents % 2 === 1],
  ['schema: a pattern', { fields: { iban: z.string().regex(/^DE\d$/) } }, ({ vendor }) => vendor > 9],
  [
    'schema: of a result',
    { invoice: { output: failsOn({ region: z.number().max(5), cents: z.number(), currency: z.string().optional() }) } },
    ({ region }) => region === 6,
  ],
  ['rule: an approval', { pay: { approval: ({ cents }) => cents > 900 } }, ({ cents }) => cents > 900],
  [
    'rule: a policy',
    { policy: ({ args }) => (args.iban === 'DE5' ? { deny: 'Blocked.' } : undefined) },
    ({ vendor }) => vendor === 5,
  ],
  [
    'rule: a cap',
    { pay: { caps: [{ name: 'one', by: ({ id }) => id, amount: ({ cents }) => cents, max: 980 }] } },
    ({ cents }) => cents > 980,
  ],
  ['rule: a wider key', { pay: { once: ({ id }) => (id === 101 ? 1 : id) } }, ({ id }) => id === 101],
  ['rule: a check', { invoice: { check: ({ region }) => region !== 2 } }, ({ region }) => region === 2],
];
