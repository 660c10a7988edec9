import { describe, expect, onTestFinished, test } from 'vitest';
import { createTestEnvironment, scriptedModel } from 'ynuo/testing';
import { conversationSets, prepareConversations } from '../../bench/retail/conversations.mjs';
import { stopWord } from '../../bench/retail/customer.mjs';
import { measurePrefixes, repeatedShares, serialise } from '../../bench/retail/prefix.mjs';
import { ticketSets, wrongRecords } from '../../bench/retail/tickets.mjs';
import { callTool } from '../../bench/retail/tools.mjs';
import { hasData, readJson, readJsonLines } from '../support/shared-data.js';
import { temporalAddress } from '../support/temporal-address.js';

describe.skipIf(!hasData('retail'))('the retail benchmark', () => {
  const load = () => ({ fresh: readJson('retail', 'db.json'), tasks: readJsonLines('retail', 'tasks.jsonl') });

  test("each task's expected actions solve it, and nothing less does", () => {
    const { fresh, tasks } = load();
    for (const task of tasks) {
      const db = structuredClone(fresh);
      if (task.actions.some(({ write }) => write)) expect(wrongRecords(fresh, db, task), task.id).not.toEqual([]);
      for (const { tool, args, error } of task.actions) {
        if (error) expect(() => callTool(db, tool, args)).toThrow();
        else callTool(db, tool, args);
      }
      expect(wrongRecords(fresh, db, task), task.id).toEqual([]);
    }
  });

  test.each([{ payment_method_id: 'paypal_0' }, { item_ids: ['1', '2'] }, { new_item_ids: ['1', '2'] }])(
    'a write with %o is refused, and changes nothing',
    (wrong) => {
      const { fresh, tasks } = load();
      const { tool, args } = tasks[0].actions.find(({ write }) => write);
      const db = structuredClone(fresh);
      expect(() => callTool(db, tool, { ...args, ...wrong })).toThrow(/not found/);
      expect(db).toEqual(fresh);
    },
  );

  test('no published ticket is tuned on', () => {
    const { publish, tune } = ticketSets(load().tasks);
    expect(new Set(publish).size).toBe(15);
    expect(tune.filter((task) => publish.includes(task))).toEqual([]);
  });

  test('no published conversation is tuned on, or was a ticket', () => {
    const { tasks } = load();
    const { publish, tune } = conversationSets(tasks);
    const tickets = ticketSets(tasks);
    expect([publish.length, tune.length, new Set([...publish, ...tune]).size]).toEqual([15, 15, 30]);
    expect([...tickets.tune, ...tickets.publish].filter((task) => publish.includes(task))).toEqual([]);
    expect(tickets.publish.filter((task) => tune.includes(task))).toEqual([]);
  });
});

describe('a retail conversation', () => {
  const order = (order_id, status = 'pending') => ({ order_id, user_id: 'ann', status, payment_history: [] });
  const fresh = { users: { ann: { user_id: 'ann' } }, orders: { W1: order('W1'), W2: order('W2') } };
  const reason = 'no longer needed';
  const cancelling = (id) => ({
    id: `cancel-${id}`,
    scenario: { reason_for_call: `You want to cancel ${id}.` },
    expectedChanges: { users: {}, orders: { [id]: { ...order(id, 'cancelled'), cancel_reason: reason } } },
  });
  const orderIn = (text) => text.match(/W\d/)[0];
  const isConfirmed = (text) => text.includes('Yes, go on.');
  const cancel = (text) => `cancel_pending_order({order_id: '${orderIn(text)}', reason: '${reason}'})`;
  const code = (...lines) => ({ json: { code: lines, answer: '' } });

  function customer({ body, text }) {
    const heard = body.messages.at(-1).content;
    if (heard.includes('How can I help')) return `Please cancel ${orderIn(text)}.`;
    return heard === 'Shall I?' ? 'Yes, go on.' : stopWord;
  }

  async function setUp(agentScript, { customerScript = customer, approval = false, ...options } = {}) {
    const [agentModel, customerModel] = await Promise.all([agentScript, customerScript].map(scriptedModel));
    const parameters = { type: 'object', properties: { order_id: { type: 'string' }, reason: { type: 'string' } } };
    const { agent, run } = prepareConversations({
      fresh,
      schemas: [{ name: 'cancel_pending_order', description: 'Cancels an order.', parameters, write: true, approval }],
      policy: 'Confirm before you write.',
      model: agentModel.config,
      customerModel: customerModel.config,
      maxTurns: 5,
      ...options,
    });
    const { client, close } = await createTestEnvironment({ agents: [agent], address: temporalAddress() });
    onTestFinished(() => close().then(() => Promise.all([agentModel.close(), customerModel.close()])));
    return { run: (task) => run(client, task), requests: agentModel.requests };
  }

  test('sessions that run at once each have their own database, and count only their own requests', async () => {
    const { run, requests } = await setUp(
      ({ body, text }) => {
        const usage = { input: 100, output: 10 };
        if (body.messages.at(-1).role === 'tool') return { text: 'Cancelled.', usage };
        if (!isConfirmed(text)) return { text: 'Shall I?', usage };
        return { toolCalls: [{ name: 'cancel_pending_order', args: { order_id: 'W1', reason } }], usage };
      },
      { mode: 'react' },
    );
    const [right, wrong] = await Promise.all(['W1', 'W2'].map(cancelling).map(run));
    const spent = { ending: 'stopped', turns: 2, modelCalls: 3, inputTokens: 300, outputTokens: 30 };
    expect(right).toMatchObject({ ...spent, solved: true });
    expect(wrong).toMatchObject({ ...spent, solved: false, wrong: ['W1', 'W2'] });
    const own = requests.filter(({ text }) => text.includes('Please cancel W1.')).map(({ body }) => body);
    expect(own).toHaveLength(3);
    expect(right).toMatchObject(measurePrefixes(own));
    expect(right.repeatedBytes).toBeGreaterThan(0);
  });

  test.each([
    ['in place of a plan', () => code("$ask('Shall I?')")],
    ['in a plan', (text) => code("reply = $ask('Shall I?')", cancel(text))],
  ])('the customer answers a question that is asked %s, and an approval is given and counted', async (_, ask) => {
    const script = ({ text, schemaName }) => {
      if (schemaName !== 'plan') return 'Cancelled.';
      return isConfirmed(text) ? code(cancel(text)) : ask(text);
    };
    const { run } = await setUp(script, { approval: true });
    const done = await run(cancelling('W2'));
    expect(done).toMatchObject({ solved: true, ending: 'stopped', questions: 1, approvals: 1, failures: [] });
    const said = done.transcript.slice(1).map(({ text }) => text);
    expect(said).toEqual(['Please cancel W2.', 'Shall I?', 'Yes, go on.', 'Cancelled.']);
  });

  test('the cap ends a conversation at an open question, and the calls so far count', async () => {
    const { run } = await setUp(() => code("$ask('Shall I?')"), { maxTurns: 1 });
    expect(await run(cancelling('W1'))).toMatchObject({ solved: false, ending: 'capped', turns: 1, modelCalls: 1 });
  });

  test('the customer hears of a failed task, but not its reason', async () => {
    const { run } = await setUp(() => ({ status: 400, body: 'No such model.' }));
    const done = await run(cancelling('W1'));
    expect(done).toMatchObject({ solved: false, ending: 'stopped', requestBytes: 0 });
    expect(done.failures).toEqual([expect.stringContaining('No such model')]);
    expect(done.transcript.at(-1).text).toBe('Sorry, something went wrong on our side.');
  });
});

describe('the share of repeated bytes', () => {
  test('a request is read as tools, then response format, then messages', () => {
    const body = { messages: ['a', 'é'], model: 'm', response_format: 'f', tools: ['t'] };
    expect(String(serialise(body))).toBe('["t"]"f""a""é"');
    expect(measurePrefixes([body]).requestBytes).toBe(15);
  });

  test('a request repeats its longest prefix of any earlier request of its session', () => {
    const session = measurePrefixes([
      { messages: ['aaaaaaaa'] },
      { tools: ['t'], messages: ['aaaaaaaa'] },
      { messages: ['aaaaaaaa', 'bbb'] },
    ]);
    expect(session).toEqual({ requestBytes: 40, firstRequestBytes: 10, repeatedBytes: 10 });
    const another = measurePrefixes([{ messages: ['aaaaaaaa'] }]);
    expect(repeatedShares([session, another])).toEqual({ withFirst: 10 / 50, withoutFirst: 10 / 30 });
    expect(repeatedShares([another])).toEqual({ withFirst: 0, withoutFirst: 0 });
  });
});
