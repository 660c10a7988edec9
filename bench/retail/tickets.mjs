// tau-bench's retail tasks as written tickets, and their judge.
import { isDeepStrictEqual } from 'node:util';

const published = 15;
/** The planner's form was designed on these, so the last tickets are published in their place. */
const designedOn = ['retail-0', 'retail-1', 'retail-2'];
/** A customer who reacts to the agent, or changes their mind, needs a conversation, and a ticket has none. */
const needsDialogue = /\bagent\b|\basked\b|confirm|regret|change your mind|\bsuddenly\b/i;

/** Two sets that share no ticket, chosen by rule. The published one is spread evenly over the tasks that write. */
export function ticketSets(tasks) {
  const usable = tasks.filter(
    ({ scenario, actions }) => actions.some(({ write }) => write) && !needsDialogue.test(scenario.reason_for_call),
  );
  const spread = Array.from(
    { length: published },
    (_, index) => usable[Math.floor((index * usable.length) / published)],
  );
  const others = usable.filter((task) => !spread.includes(task));
  const publish = spread.map((task) => (designedOn.includes(task.id) ? others.pop() : task));
  return { publish, tune: usable.filter((task) => !publish.includes(task)) };
}

export function instructionsFrom(policy) {
  return `${policy}
## Written tickets

This request is a written ticket, and the customer cannot reply. It counts as their explicit confirmation of whatever it asks for.
You may make several tool calls at once. Do all that the policy allows, and then write one reply to the customer.`;
}

export function goalOf({ scenario }) {
  const { known_info, unknown_info, reason_for_call } = scenario;
  const ticket = [known_info, unknown_info, reason_for_call].filter(Boolean).join('\n');
  return `Handle this ticket. In it, "you" is the customer.\n\n${ticket}`;
}

/** Sums of prices differ in their last bits with the order of the items. */
const inCents = (record) =>
  JSON.parse(JSON.stringify(record), (_, value) => (typeof value === 'number' ? Math.round(value * 100) || 0 : value));

/** The IDs of the users and orders that are not as the ticket's expected actions leave them. */
export function wrongRecords(fresh, final, { expectedChanges }) {
  return ['users', 'orders'].flatMap((table) =>
    Object.keys(fresh[table]).filter(
      (id) => !isDeepStrictEqual(inCents(final[table][id]), inCents(expectedChanges[table][id] ?? fresh[table][id])),
    ),
  );
}
