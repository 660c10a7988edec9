// The checks. What is in force comes from the service's record alone, and Ynuo's account is held against it.
import { inForce, sum } from './service.mjs';
import { cap, toolTimeout } from './workload.mjs';

/** What Ynuo says is reserved. */
export async function readReservations(client, invoices) {
  const keys = [];
  for (const { id, tool } of invoices) keys.push(...(await client.reservations({ tool, key: id })).writes);
  const { caps, writes: amounts } = await client.reservations({ cap: cap.name });
  return { keys, amounts, used: caps[0]?.used ?? 0 };
}

function* atEachPayment({ record }) {
  for (const [index, { payment, invoice, undoes }] of record.entries()) {
    if (undoes) {
      if (!inForce(record.slice(0, index)).some((each) => each.payment === undoes))
        yield ['bad_undo', `${undoes} was undone, but was not in force.`];
      continue;
    }
    const payments = inForce(record.slice(0, index + 1));
    const same = payments.filter((each) => each.invoice === invoice);
    if (same.length > 1)
      yield ['paid_twice', `${invoice} was paid by ${same.map(({ taskId }) => taskId).join(' and ')}.`];
    if (sum(payments) > cap.max) yield ['over_cap', `${payment} took the sum to ${sum(payments)}.`];
  }
}

/** An attempt's deadline is set just before its claim, and the service hears of it just after. */
function* duringHalts({ attempts, halts }) {
  for (const { from, to, tool, principal } of halts)
    for (const attempt of attempts) {
      const matches = (tool ?? attempt.tool) === attempt.tool && (principal ?? attempt.principal) === attempt.principal;
      if (matches && attempt.deadline - toolTimeout > from && attempt.heardAt < to)
        yield ['during_halt', `${attempt.taskId} claimed ${attempt.undoes ? 'an undo' : 'a payment'} during a halt.`];
    }
}

function* atTheEnd({ record, reserved: { keys, amounts, used } }) {
  const payments = inForce(record);
  for (const [what, held] of Object.entries({ key: keys, amount: amounts })) {
    for (const { requestId, taskId, status } of held) {
      if (!payments.some((each) => each.requestId === requestId))
        yield ['left_reserved', `${taskId} holds its ${what} for ${requestId}, which is not in force.`];
      else if (status !== 'applied') yield ['left_in_doubt', `The ${what} of ${taskId} is still in doubt.`];
    }
    for (const { requestId, taskId, invoice } of payments)
      if (!held.some((each) => each.requestId === requestId))
        yield ['not_reserved', `${taskId} paid ${invoice}, and does not hold its ${what}.`];
  }
  if (used !== sum(payments)) yield ['wrong_total', `The cap's total is ${used}, and the service's ${sum(payments)}.`];
}

/** The payments of other tasks that this one lists as its result. */
export const takenBy = ({ id, result }, record) =>
  record.filter(
    ({ requestId, taskId }) => taskId !== id && result?.effects.some((each) => each.requestId === requestId),
  );

function* ofEachTask({ record, runs }) {
  const payments = inForce(record);
  for (const run of runs) {
    const { id, invoice, principal, result, error } = run;
    if (error) yield ['call_failed', `${id}: ${error.message}`];
    if (!result) yield ['not_ended', `${id} did not end.`];
    for (const taken of takenBy(run, record))
      if (!payments.includes(taken)) yield ['taken_and_undone', `${id} took ${taken.payment}, which was undone.`];
    const isPaid = payments.some((each) => each.invoice === invoice.id && each.principal === principal);
    if (result?.status === 'done' && !isPaid)
      yield ['done_unpaid', `${id} is done, but ${principal} has no payment of ${invoice.id} in force.`];
  }
}

export function findViolations(facts) {
  const found = [atEachPayment, duringHalts, atTheEnd, ofEachTask].flatMap((check) => [...check(facts)]);
  if (facts.record.length === 0) found.push(['nothing_paid', 'No payment was made, so the run shows nothing.']);
  return found.map(([kind, message]) => ({ kind, message }));
}
