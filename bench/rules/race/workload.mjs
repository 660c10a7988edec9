// The invoices, and the tasks that race for them.

export const cap = { name: 'payments', max: 10 ** 15 };
export const toolTimeout = 3_000;
/** Only the first has `reconcile`. A key belongs to one tool, so each invoice does too. */
export const tools = ['pay', 'pay_blind'];
export const principals = ['ann', 'bob', 'cho'];

/** Each round uses up about two thirds of the cap's room, which lasts for this many. */
const maxRounds = 20;
const fates = ['declined', 'declined', 'declined', 'declined', 'fails', 'fails', 'fails', 'pays', 'pays', 'pays'];

/**
 * A cap that was simply filled would leave later kills no write to hit. So invoices come in rounds, and each costs a
 * `share` of the room that its round finds: of a round's large invoices only one fits, beside all its small ones.
 */
function makeInvoices(count, random) {
  const rounds = Math.min(Math.floor(count / 5), maxRounds);
  return Array.from({ length: count }, (_, index) => {
    const isLarge = index < 2 * rounds;
    const share = isLarge ? 0.51 + 0.04 * random.next() : ((0.5 + random.next()) * 0.1) / (count / rounds - 2);
    return { id: `INV-${index}`, round: index % rounds, tool: random.pick(tools), share };
  });
}

/** The tasks are in the order of their starts. */
export function makeWorkload(sizes, random) {
  const invoices = makeInvoices(sizes.invoices, random);
  const tasks = Array.from({ length: sizes.tasks }, (_, index) => {
    const invoice = invoices[index % invoices.length];
    const fate = random.pick(fates);
    // A payment that stays ends the race for its invoice, so those tasks come later in their round.
    const place = invoice.round + random.next() + (fate === 'pays' ? 0.7 : 0);
    // Otherwise nearly every payment would be taken by a waiting task before its undo, and so would stay.
    const principal = fate === 'fails' && random.next() < 0.6 ? `guest-${index}` : random.pick(principals);
    return { id: `race-${index}`, invoice, fate, place, principal, interactive: random.next() < 0.7 };
  });
  return { invoices, tasks: tasks.sort((a, b) => a.place - b.place) };
}

export function priceRound(invoices, round, sumInForce) {
  // Only the control can have passed the cap.
  const room = Math.max(cap.max - sumInForce, 1);
  for (const invoice of invoices) if (invoice.round === round) invoice.cents ??= Math.ceil(invoice.share * room);
}

export function requestOf({ id, invoice, fate, principal, interactive }, url) {
  const steps = [{ id: 'pay', tool: invoice.tool, args: { invoice: invoice.id, cents: invoice.cents } }];
  if (fate === 'fails') steps.push({ id: 'book', tool: 'book', args: {}, requires: ['pay'] });
  // A decline is not among the arguments, which must be equal for one task to take another's result.
  const context = { url, isDeclined: fate === 'declined' };
  return { id, agent: 'payables', plan: { steps }, principal: { id: principal }, interactive, context };
}
