import { z } from 'zod';
import { date, decimal, flag, int, number, read, rows, text, write } from '../jobs-schema.mjs';

const invoice = {
  id: text,
  vendorId: text,
  reference: text,
  amount: decimal,
  issuedOn: date,
  dueOn: date,
  status: z.enum(['pending', 'approved', 'held', 'paid']),
  orderId: text.nullable(),
};

const tools = [
  read(
    'listInvoices',
    'Lists vendor invoices, in US dollars.',
    { status: invoice.status.optional(), vendorId: text.optional() },
    { invoices: rows(invoice) },
  ),
  read(
    'getInvoice',
    'Gets an invoice with its lines.',
    { invoiceId: text },
    { ...invoice, lines: rows({ sku: text, quantity: int, unitPrice: decimal }) },
  ),
  read(
    'getVendor',
    'Gets a vendor and its terms.',
    { vendorId: text },
    {
      name: text,
      email: text,
      taxId: text.nullable(),
      earlyDiscount: z.object({ percent: number, withinDays: int }).optional(),
    },
  ),
  read(
    'getPurchaseOrder',
    'Gets a purchase order and what has arrived.',
    { orderId: text },
    { total: decimal, buyerEmail: text, lines: rows({ sku: text, ordered: int, received: int, unitPrice: decimal }) },
  ),
  read(
    'getBalances',
    'Gives our bank accounts, keyed by account ID.',
    {},
    { accounts: z.record(text, z.object({ available: decimal, frozen: flag })) },
  ),
  write(
    'reviewInvoice',
    'Approves an invoice or puts it on hold.',
    { invoiceId: text, decision: z.enum(['approve', 'hold']), reason: text.optional() },
    { status: invoice.status },
  ),
  write(
    'payInvoice',
    'Pays an invoice in whole or part, today unless a date is given.',
    { invoiceId: text, accountId: text, amount: decimal, payOn: date.optional() },
    { paymentId: text, remaining: decimal },
  ),
  write(
    'allocateCost',
    'Books part of an invoice to a cost center.',
    { invoiceId: text, costCenter: text, amount: decimal },
    { entryId: text },
  ),
  write('sendEmail', 'Sends an email.', { to: text, subject: text, body: text }, { messageId: text }),
];

const jobs = [
  'Put invoice INV-2041 on hold because the bank details on it have changed.',
  'Pay INV-1880 in full from account OPS and email the vendor the payment ID.',
  'Approve every pending invoice under $500 that has a purchase order.',
  'Pay approved invoices from OPS, earliest due date first. Stop at the first one that would take the account below $10,000, and tell me how many are left unpaid.',
  "We have $25,000 for this week's payment run from OPS. Go through the approved invoices from largest to smallest, paying each that still fits and skipping the rest.",
  'Split INV-3302 equally between cost centers SALES, SUPPORT and LEGAL. Any leftover cents go to SALES.',
  'Book INV-3310 as 55% to PLANT, 30% to LAB and the rest to ADMIN, so that the parts add up to the cent.',
  "Today is 2026-03-10. Pay INV-2755 from OPS, taking the vendor's early discount if there is one and we are still within its window from the issue date.",
  'Compare each line of INV-2900 with its purchase order. Approve it if no line bills more than we received or at a higher price than agreed; otherwise hold it and name the offending SKUs in the reason.',
  'Find unpaid invoices that share both vendor and reference. Leave the earliest issued of each group alone and hold the others as duplicates.',
  'Send each vendor with held invoices a single email that lists their references and the total on hold.',
  'As of 2026-04-30, how much of our approved invoices is not yet due, 1 to 30 days late, 31 to 60 days late, and later than that?',
  "Pay INV-4100 in full from whichever unfrozen account has the most money. If even that one can't cover it, pay nothing and tell treasury@example.com the shortfall.",
  'Schedule INV-5120 from OPS in four equal installments, 14 days apart starting 2026-05-04. The last one absorbs any rounding.',
  'Hold all pending invoices of vendors that have no tax ID, and ask each of those vendors for it once by email.',
  'Which three vendors do we owe the most on approved invoices? Give names and totals.',
  'Schedule each approved invoice of vendor V-77 from OPS for its due date. If that is a Saturday or Sunday, use the Friday before.',
  "For each pending invoice with a purchase order, email the buyer if the invoice exceeds the order's total by more than 2%, giving the difference in dollars.",
  'Approve the most recently issued pending invoice of vendor V-12. If there is none, just say so.',
  'Vendor V-31 agreed to let us keep back 10% of each invoice until the building is signed off. Pay the other 90% of their approved invoices from CAPEX and email them the total retained.',
];

export const payables = { name: 'payables', tools, jobs };
