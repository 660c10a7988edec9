import { z } from 'zod';
import { date, flag, int, number, read, rows, text, time, write } from '../jobs-schema.mjs';

const stage = z.enum(['lead', 'qualified', 'proposal', 'won', 'lost']);
const deal = {
  id: text,
  title: text,
  companyId: text,
  ownerId: text,
  stage,
  value: number.nullable(),
  currency: z.enum(['USD', 'EUR', 'GBP']),
  probability: number.min(0).max(1),
  closeOn: date,
};

const tools = [
  read(
    'listDeals',
    'Lists deals. A deal is open until it is won or lost.',
    { stage: stage.optional(), ownerId: text.optional(), companyId: text.optional() },
    { deals: rows(deal) },
  ),
  read(
    'getCompany',
    'Gets a company.',
    { companyId: text },
    {
      name: text,
      ownerId: text,
      employees: int.nullable(),
      address: z.object({ country: text, city: text.optional() }).nullable(),
      subsidiaryIds: z.array(text),
    },
  ),
  read(
    'listContacts',
    'Lists contacts, at most 100 at a time.',
    { companyId: text.optional(), offset: int.optional() },
    {
      contacts: rows({
        id: text,
        companyId: text.nullable(),
        name: text,
        email: text,
        phone: text.nullable(),
        title: text.optional(),
        optedOut: flag,
        createdAt: time,
      }),
      hasMore: flag,
    },
  ),
  read(
    'listActivities',
    'Lists the activities on a deal.',
    { dealId: text },
    rows({ kind: z.enum(['call', 'email', 'meeting']), at: time, minutes: int.optional() }),
  ),
  read(
    'getExchangeRates',
    'Gives US dollars per unit, keyed by currency.',
    {},
    { rates: z.record(deal.currency, number), asOf: date },
  ),
  write(
    'saveDeal',
    'Updates the given fields of a deal, or creates one if no ID is given.',
    z.object(deal).partial().shape,
    { id: text },
  ),
  write(
    'updateContact',
    'Changes the given fields of a contact.',
    {
      contactId: text,
      email: text.optional(),
      phone: text.optional(),
      optedOut: flag.optional(),
      mergeInto: text.optional(),
    },
    { updatedAt: time },
  ),
  write(
    'createTask',
    'Creates a task for a salesperson.',
    { ownerId: text, title: text, dueOn: date, dealId: text.optional() },
    { taskId: text },
  ),
  write('emailContact', 'Emails a contact.', { contactId: text, subject: text, body: text }, { messageId: text }),
];

const jobs = [
  'Opt contact K-552 out of our emails.',
  "Create a qualified deal called Fleet upgrade for company CO-18, worth 42,000 EUR and closing 2026-09-30, owned by the company's owner. Give them a task to send the proposal three weeks before it closes.",
  'What is the open pipeline in US dollars, weighted by probability, for each quarter of closing date? Skip deals without a value.',
  'U-4 is leaving. Give their open deals with companies in DE, AT or CH to U-8, and all their other open deals to U-2.',
  'For every proposal with no activity in the 14 days before 2026-04-15, give the owner a follow-up task due on 2026-04-17.',
  'Merge contacts that have the same email address, ignoring case, into the one created first. Check the whole contact list.',
  'Invite the contacts at CO-40 and its direct subsidiaries to our customer day on 12 May, addressing them by first name. Skip those who opted out and never write twice to one address.',
  'For each deal of U-6 won in 2025, create a renewal lead for the same company, owner and currency, closing a year later. Raise the value by 7% and round it to the nearest hundred.',
  'Move open deals whose close date is before 2026-06-01 to 2026-06-30, and lower their probability by 0.1, though not below 0.05.',
  'Qualify the leads that have had a meeting or at least two calls of ten minutes or more, provided the company has at least 50 employees.',
  'Tidy the phone numbers of the contacts at CO-77: remove spaces, dashes and brackets, and turn a leading 00 into +. Only save those that change.',
  'Give U-1 a task due 2026-03-06 to review the largest open deal in dollar terms, with the company name and dollar value in the title.',
  'Rank the salespeople by win rate among their closed deals, showing wins, losses and the percentage.',
  'Share the leads of U-10 between U-11 and U-12. Going from the highest dollar value down, give each lead to whoever has received less value so far.',
  'Send one thank-you email to company CO-63: to its CEO if we have one, otherwise its CFO, otherwise its longest-standing contact. Ignore anyone who has opted out.',
  'Company CO-29 has gone bankrupt. Mark its open deals lost with probability zero, and give each affected owner one task due 2026-02-02 naming their deals.',
  'Schedule a call task for each lead of U-5, earliest close date first, at four per working day starting Monday 2026-07-06.',
  'CO-91 changed its mail domain from oldmill.example to newmill.example. Update the addresses of its contacts that use the old one, and tell me how many there were.',
  "For companies that have a won deal but no open one, give the company's owner a check-in task due 2026-10-01.",
  "Fill in the value of each lead that has none with the average of that company's won deals in the same currency. Leave it blank if there are none.",
];

export const crm = { name: 'crm', tools, jobs };
