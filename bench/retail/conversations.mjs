// tau-bench's retail tasks as conversations, each of which is one session of the agent.
import { activityInfo } from '@temporalio/activity';
import { defaultFetch } from '../../dist/platform/model/wire/http.js';
import { proxyFor } from '../../dist/platform/web/proxy.js';
import { createCustomer } from './customer.mjs';
import { measurePrefixes, sum } from './prefix.mjs';
import { defineShopAgent } from './shop-agent.mjs';
import { limits, spreadOver, ticketSets, wrongRecords } from './tickets.mjs';

const setSize = 15;
const greeting = 'Hi! How can I help you today?';
/** As in a chat page, the customer is not told why a task failed. */
const apology = 'Sorry, something went wrong on our side.';

function findCustomerId({ expectedChanges: { users, orders } }) {
  return [...Object.values(users), ...Object.values(orders)][0]?.user_id;
}

/**
 * Two sets of tasks that write, chosen by rule. The published one has only tasks that were never tickets. One customer's
 * tasks are often near copies, so the tuning set has none of the published customers, and no published ticket either.
 */
export function conversationSets(tasks) {
  const tickets = ticketSets(tasks);
  const usable = tasks.filter((task) => task.actions.some(({ write }) => write) && !tickets.publish.includes(task));
  const unseen = usable.filter((task) => !tickets.tune.includes(task));
  const publish = spreadOver(unseen, setSize);
  const customers = new Set(publish.map(findCustomerId));
  const others = usable.filter((task) => !customers.has(findCustomerId(task)));
  return { publish, tune: spreadOver(others, setSize) };
}

/** Talks with the agent until the customer stops or has sent `maxTurns` messages. It keeps its record in `chat`. */
async function converse(chat, { send, customer, maxTurns }) {
  /** Gives the customer the agent's words, and the agent their reply. Returns the task that took it, if there is one. */
  async function exchange(text) {
    chat.transcript.push({ from: 'agent', text });
    const reply = await customer(chat.transcript);
    if (reply === undefined || chat.turns === maxTurns) {
      chat.ending = reply === undefined ? 'stopped' : 'capped';
      return undefined;
    }
    chat.transcript.push({ from: 'customer', text: reply });
    chat.turns += 1;
    return send(reply);
  }

  /** Settles what the task waits for until it ends. Returns what comes next: another task, or the task's result. */
  async function follow(task) {
    const settled = new Set();
    for await (const part of task.watch({ text: false })) {
      if (part.type !== 'status' || part.status.waitingFor.length === 0) continue;
      // The customer may have taken long, so a status that was watched can be out of date.
      for (let wait = await nextWait(task, settled); wait; wait = await nextWait(task, settled)) {
        settled.add(wait.id);
        if (wait.kind === 'question') {
          chat.questions += 1;
          const taker = await exchange(wait.question);
          if (taker?.id !== task.id) return { next: taker };
        } else if (wait.kind === 'unknown_outcome') {
          throw new Error(`A write has an unknown outcome, which no customer can settle. ${wait.message}`);
        } else {
          chat.approvals += 1;
          await task.approve(wait.id, { by: 'benchmark' }).catch(ignoreIfGone);
        }
      }
    }
    return { result: await task.result({ unmask: true }) };
  }

  for (let task = await exchange(greeting); task; ) {
    const { next, result } = await follow(task);
    if (result && result.status !== 'done') chat.failures.push(result.reason?.message ?? result.status);
    task = result ? await exchange(showAnswer(result)) : next;
  }
}

async function nextWait(task, settled) {
  return (await task.status({ unmask: true })).waitingFor.find(({ id }) => !settled.has(id));
}

function showAnswer({ status, output }) {
  if (status !== 'done') return apology;
  return typeof output === 'string' ? output : JSON.stringify(output ?? '');
}

function ignoreIfGone(error) {
  if (!['unknown_request', 'task_ended'].includes(error.code)) throw error;
}

/** Gives the agent, and `run(client, task)`, which holds one conversation with it on a fresh database and judges it. */
export function prepareConversations({ fresh, schemas, policy, model, customerModel, mode, maxTurns }) {
  // All sessions are one tenant's, as all tickets are, so only its task tells whose a call is.
  const chats = new Map();
  const sending = new Set();
  async function findChat(taskId) {
    // A task may make a call before `send` has returned its ID.
    while (!chats.has(taskId) && sending.size > 0) await Promise.race(sending);
    if (!chats.has(taskId)) throw new Error(`The task ${taskId} belongs to no conversation.`);
    return chats.get(taskId);
  }

  async function recordRequest(url, init) {
    const { requests } = await findChat(activityInfo().workflowExecution.workflowId);
    const request = { body: JSON.parse(init.body), isAccepted: false };
    requests.push(request);
    const response = await defaultFetch(proxyFor(new URL(url)))(url, init);
    // A request that is refused and sent again would count as repeated in full.
    request.isAccepted = response.ok;
    return response;
  }

  const agent = defineShopAgent({
    schemas,
    instructions: policy,
    model: { ...model, api: 'chat', fetch: recordRequest },
    findDatabase: async (taskId) => (await findChat(taskId)).db,
  });

  async function run(client, { id, scenario, expectedChanges }) {
    const [db, requests, tasks] = [structuredClone(fresh), [], new Map()];
    function send(text) {
      const sent = client.send({ session: id, text, fromUser: true, mode, limits }).then((task) => {
        chats.set(task.id, { db, requests });
        tasks.set(task.id, task);
        return task;
      });
      const ended = sent.catch(() => {}).then(() => sending.delete(ended));
      sending.add(ended);
      return sent;
    }

    const chat = { turns: 0, questions: 0, approvals: 0, failures: [], transcript: [] };
    await converse(chat, { send, customer: createCustomer(customerModel, scenario), maxTurns }).catch((error) =>
      Object.assign(chat, { ending: 'broken', error: error.message }),
    );
    // A chat that ends at a question leaves its task open. What the task has written stays, to be judged.
    await [...tasks.values()].at(-1)?.abort({ rollback: false }).catch(ignoreIfGone);
    const results = await Promise.all([...tasks.values()].map((task) => task.result()));
    const total = (key) => sum(results.map(({ usage }) => usage[key]));
    const wrong = wrongRecords(fresh, db, { expectedChanges });
    return {
      solved: wrong.length === 0,
      wrong,
      modelCalls: total('modelCalls'),
      inputTokens: total('inputTokens'),
      outputTokens: total('outputTokens'),
      ...measurePrefixes(requests.filter(({ isAccepted }) => isAccepted).map(({ body }) => body)),
      ...chat,
    };
  }
  return { agent, run };
}
