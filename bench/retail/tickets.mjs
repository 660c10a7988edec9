// tau-bench's retail tasks as written tickets, and their judge.
import { isDeepStrictEqual } from 'node:util';
import { defineShopAgent } from './shop-agent.mjs';

const published = 15;
/** The planner's form was designed on these, so the last tickets are published in their place. */
const designedOn = ['retail-0', 'retail-1', 'retail-2'];
/** A customer who reacts to the agent, or changes their mind, needs a conversation, and a ticket has none. */
const needsDialogue = /\bagent\b|\basked\b|confirm|regret|change your mind|\bsuddenly\b/i;

/** As many rounds as tau-bench allows. */
export const limits = { maxReactSteps: 30 };

/** So many of the tasks, at even distances. */
export const spreadOver = (tasks, count) =>
  Array.from({ length: count }, (_, index) => tasks[Math.floor((index * tasks.length) / count)]);

/** Two sets that share no ticket, chosen by rule. The published one is spread evenly over the tasks that write. */
export function ticketSets(tasks) {
  const usable = tasks.filter(
    ({ scenario, actions }) => actions.some(({ write }) => write) && !needsDialogue.test(scenario.reason_for_call),
  );
  const spread = spreadOver(usable, published);
  const others = usable.filter((task) => !spread.includes(task));
  const publish = spread.map((task) => (designedOn.includes(task.id) ? others.pop() : task));
  return { publish, tune: usable.filter((task) => !publish.includes(task)) };
}

function instructionsFrom(policy) {
  return `${policy}
## Written tickets

This request is a written ticket, and the customer cannot reply. It counts as their explicit confirmation of whatever it asks for.
You may make several tool calls at once. Do all that the policy allows, and then write one reply to the customer.`;
}

function goalOf({ scenario }) {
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

/** Gives the agent, and `run(client, ticket)`, which has it handle one ticket on a fresh database and judges it. */
export function prepareTickets({ fresh, schemas, policy, model, mode }) {
  const databases = new Map();
  const findDatabase = (taskId) => databases.get(taskId);
  const agent = defineShopAgent({ schemas, instructions: instructionsFrom(policy), model, findDatabase });

  async function run(client, ticket) {
    // Not in the context, which would make each ticket a tenant of its own.
    const id = `ticket-${ticket.id}`;
    databases.set(id, structuredClone(fresh));
    const task = await client.start({ goal: goalOf(ticket), mode, id, limits, interactive: false });
    const { status, reason, output, goals, steps, usage } = await task.result();
    const wrong = wrongRecords(fresh, databases.get(id), ticket);
    const ending = {
      status,
      goalsMet: goals.every(({ met }) => met),
      steps: steps.length,
      text: reason?.message ?? output,
    };
    return { solved: wrong.length === 0, wrong, ...usage, ...ending };
  }
  return { agent, run };
}
