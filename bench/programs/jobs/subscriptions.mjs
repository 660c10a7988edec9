import { z } from 'zod';
import { date, flag, int, number, read, rows, text, time, write } from '../jobs-schema.mjs';

const subscription = {
  id: text,
  accountId: text,
  planId: text,
  seats: int,
  status: z.enum(['trial', 'active', 'past_due', 'paused', 'cancelled']),
  periodStart: date,
  periodEnd: date,
  coupon: z.object({ code: text, percentOff: number }).nullable(),
};

const tools = [
  read(
    'listSubscriptions',
    'Lists subscriptions by page, starting at 1.',
    { status: subscription.status.optional(), page: int.optional() },
    { items: rows(subscription), totalPages: int },
  ),
  read(
    'getSubscription',
    'Gets a subscription with its members.',
    { subscriptionId: text },
    { ...subscription, members: rows({ email: text, lastSeenAt: time.nullable() }) },
  ),
  read(
    'getPlans',
    'Gives the monthly plans, keyed by plan ID.',
    {},
    z.record(text, z.object({ name: text, seatCents: int, maxSeats: int.nullable(), includedCalls: int })),
  ),
  read(
    'getUsage',
    'Gives daily API calls in a month, written as YYYY-MM.',
    { subscriptionId: text, month: text },
    { days: rows({ on: date, calls: int }) },
  ),
  read(
    'listCards',
    'Lists the cards of an account.',
    { accountId: text },
    { cards: rows({ id: text, last4: text, expiryYear: int, expiryMonth: int, isDefault: flag }) },
  ),
  write(
    'updateSubscription',
    'Changes the given fields.',
    {
      subscriptionId: text,
      planId: text.optional(),
      seats: int.optional(),
      status: subscription.status.optional(),
      periodEnd: date.optional(),
    },
    subscription,
  ),
  write(
    'charge',
    'Charges an account in US cents, on its default card unless one is named.',
    { accountId: text, cents: int.positive(), cardId: text.optional() },
    { succeeded: flag, declineReason: text.optional() },
  ),
  write(
    'creditAccount',
    'Credits an account in US cents.',
    { accountId: text, cents: int.positive(), memo: text },
    { balanceCents: int },
  ),
  write(
    'emailAccount',
    'Emails the owner of an account.',
    { accountId: text, subject: text, body: text },
    { emailId: text },
  ),
];

const jobs = [
  'Pause subscription SUB-481.',
  'Push the end of the trial on SUB-902 back by 10 days and email the owner the new date.',
  "Add five seats to SUB-115, unless that goes over its plan's limit, in which case tell me how many would fit.",
  'Move SUB-230 to plan business as of 2026-03-18. Charge the price difference for all its seats, prorated by the days left in the period.',
  "SUB-377 owes $249. Try the account's cards, default first, until one works and then set it active; if all fail, email the owner the decline reasons.",
  'What is our monthly recurring revenue in dollars by plan, after coupons, across all active subscriptions?',
  "Bill SUB-640 for February 2026 calls beyond its plan's allowance, at 40 cents per started thousand.",
  'Email every account with a trial ending between 2026-04-01 and 2026-04-03 inclusive. Accounts with several trials get only one email.',
  'Cancel all past due subscriptions whose period ended more than 45 days before 2026-05-10, and pause those that are 15 to 45 days over.',
  'Cut the seats on SUB-518 to the number of members seen since 2026-01-01, but keep at least one. Email the owner the addresses of the inactive members.',
  "Switch SUB-709 to the cheapest plan that allows its seats and covers its March 2026 usage, if it isn't on it already.",
  'Credit each active subscription on plan enterprise 5% of its monthly list price for the outage, at least $10 and at most $500.',
  'Warn accounts with an active subscription whose default card expires in or before June 2026, quoting the last four digits.',
  'Cancel SUB-812 as of 2026-07-19 and credit the unused days of its period, based on the price after any coupon. Round down to the cent.',
  'On which day of May 2026 did SUB-156 pass 80% of its included calls? Email the owner that date, or do nothing if it never did.',
  'Migrate up to 25 active subscriptions from plan legacy to plan team, those with the fewest seats first. Leave anyone with the coupon FOUNDER.',
  "Merge SUB-21 into SUB-20 by adding its seats there and cancelling it. Don't touch either unless they have the same account and plan.",
  'Which email addresses are members of both SUB-330 and SUB-331, ignoring case?',
  'Charge SUB-444 for twelve months up front at list price less 15%. Only if the charge succeeds, move its period end one year later.',
  'Email the owner of SUB-275 their total calls for each of April, May and June 2026, the percentage change from month to month, and the busiest day overall.',
];

export const subscriptions = { name: 'subscriptions', tools, jobs };
