import { randomUUID } from 'node:crypto';
import { expect, test, vi } from 'vitest';
import { defineAgent } from 'ynuo';
import { createConsole } from 'ynuo/http';
import { chain, connect, eventsOf, eventually, nextWait, serve } from '../support/harness.js';
import { writeSpy } from '../support/tools.js';

const address = 'https://shop.example/staff/console';
const asAnn = () => ({ principal: { id: 'ann' } });

/** Calls the handler as its page does. */
function pageOf(handler, sender = { 'x-ynuo-console': '1', 'sec-fetch-site': 'same-origin' }) {
  const call = async (query, init = {}) => {
    const headers = { 'content-type': 'application/json', ...sender };
    const response = await handler(new Request(`${address}?${new URLSearchParams(query)}`, { headers, ...init }));
    return { status: response.status, body: await (response.ok ? response.json() : response.text()) };
  };
  return {
    get: (ynuo, input) => call({ ynuo, input: JSON.stringify(input) }),
    post: (ynuo, input) => call({ ynuo }, { method: 'POST', body: JSON.stringify(input) }),
  };
}

test('a user who is refused gets nothing, and a slip in the options or in the scope is an error', async () => {
  const { ynuo: client } = await connect();
  expect(() => createConsole({ client })).toThrow(/lacks "authorize"/);
  expect(() => createConsole({ client, authorize: asAnn, agent: 'a' })).toThrow(/Did you mean "agents"/);
  expect(() => createConsole({ client, authorize: asAnn, uiUrl: 'javascript:1' })).toThrow(/"uiUrl"/);

  const refusing = createConsole({ client, authorize: () => undefined });
  expect((await refusing(new Request(address))).status).toBe(401);
  expect((await pageOf(refusing).get('inbox', { count: 1 })).status).toBe(401);

  const slips = [
    true,
    { ...asAnn(), scope: { principal: undefined } },
    { ...asAnn(), scope: { tenant: 'a' } },
    { ...asAnn(), scopes: {} },
    { ...asAnn(), scope: {} },
    { ...asAnn(), scope: null },
    { ...asAnn(), scope: 'acme' },
  ];
  for (const user of slips) {
    const onError = vi.fn();
    const { status } = await pageOf(createConsole({ client, authorize: () => user, onError })).get('inbox', {
      count: 1,
    });
    expect([status, onError.mock.calls[0][0].code]).toEqual([500, 'invalid_options']);
  }
});

test('only the page itself can call, with GET only for reads, and bad input is named', async () => {
  const handler = createConsole({ client: (await connect()).ynuo, authorize: asAnn });
  const header = { 'x-ynuo-console': '1' };
  const strangers = [
    {},
    { ...header, 'sec-fetch-site': 'same-site' },
    { ...header, origin: 'https://other.example' },
    { ...header, origin: 'null' },
  ];
  for (const page of strangers.map((sender) => pageOf(handler, sender))) {
    const answers = [await page.get('task', { task: 'none' }), await page.post('pause', { task: 'none' })];
    expect(answers.map(({ status }) => status)).toEqual([403, 403]);
  }
  const page = pageOf(handler, { ...header, origin: 'https://shop.example' });
  expect(await page.post('pause', { task: 'none' })).toEqual({ status: 404, body: expect.stringContaining('no task') });
  for (const name of ['pause', 'constructor'])
    expect((await page.get(name, { task: 'none' })).body).toContain('no such call');
  expect(await page.get('inbox', { count: 1e6 })).toEqual({ status: 400, body: expect.stringContaining('1 to 1000') });
  expect((await page.post('approve', { task: 'a', id: 'b', by: 'the boss' })).body).toContain('unknown key "by"');
});

test("a scope keeps a user from other principals' tasks, and of two verdicts the second is told of the first", async () => {
  const [acme, pay] = [`acme-${randomUUID()}`, writeSpy('pay', { approval: true })];
  const { ynuo: client } = await serve(defineAgent({ name: 'a', tools: [pay] }));
  const userOf = (id) =>
    pageOf(
      createConsole({ client, agents: ['a'], authorize: () => ({ principal: { id }, scope: { principal: acme } }) }),
    );
  const [ann, bob] = [userOf('ann'), userOf('bob')];
  const plan = chain({ id: 'pay', tool: 'pay' }, { id: 'ask', wait: { question: 'More?' } });
  const foreign = await client.start({ plan, principal: { id: 'other' } });
  const nonce = randomUUID().replaceAll('-', '');
  expect((await ann.post('start', { id: nonce, agent: 'b', plan })).status).toBe(403);
  const own = client.task((await ann.post('start', { id: nonce, plan })).body.task);
  const [{ id }, foreignWait] = await Promise.all([nextWait(own), nextWait(foreign)]);

  const task = foreign.id;
  const refused = await Promise.all([
    ann.get('task', { task }),
    ann.get('log', { task, after: 0, wait: false, text: false }),
    ann.get('value', { task, ref: 'any' }),
    ann.get('request', { task, id: foreignWait.id }),
    ann.post('approve', { task, id: foreignWait.id }),
    ann.post('abort', { task, rollback: true }),
  ]);
  expect(refused.map(({ status }) => status)).toEqual(refused.map(() => 404));
  const listed = (name, input) =>
    eventually(async () => (await ann.get(name, input)).body.items.length > 0 && ann.get(name, input));
  expect((await listed('inbox', { count: 50 })).body.items).toMatchObject([{ task: own.id, principal: acme }]);
  expect((await listed('tasks', { count: 50, open: true })).body.items).toMatchObject([{ id: own.id, asks: true }]);

  const answers = await Promise.all([ann, bob].map((user) => user.post('approve', { task: own.id, id })));
  const winner = answers[0].status === 200 ? 'ann' : 'bob';
  expect(answers.filter(({ status }) => status !== 200)).toEqual([
    { status: 409, body: expect.stringContaining(`${winner} has already approved`) },
  ]);
  await nextWait(own, [id]);
  await Promise.all([bob.post('abort', { task: own.id, rollback: false }), foreign.abort()]);
  expect((await own.result()).reason.message).toBe('bob aborted the task.');
  expect([(await eventsOf(own)).find(({ type }) => type === 'approved').data.by, pay.calls.length]).toEqual([
    winner,
    1,
  ]);
});

test("without a scope a user has only their own tasks, and a sub-agent's task goes with its root", async () => {
  const clerk = defineAgent({ name: 'clerk', templates: { ask: chain({ id: 'ask', wait: { question: 'Which?' } }) } });
  const { ynuo: client } = await serve(defineAgent({ name: 'a', team: [clerk] }));
  const order = { id: 'order', agent: 'clerk', instruction: 'Ask.', template: 'ask' };
  const root = await client.start({ agent: 'a', plan: chain(order), principal: { id: 'ann' } });
  const { taskId } = await nextWait(root);
  const statusesFor = async ([id, scope]) => {
    const page = pageOf(createConsole({ client, authorize: () => ({ principal: { id }, scope }) }));
    return Promise.all([root.id, taskId].map(async (task) => (await page.get('task', { task })).status));
  };
  const allowed = [['ann'], ['bob', 'all'], ['bob', { agent: 'a' }]];
  const refused = [['bob'], ['bob', { agent: 'clerk' }]];
  expect(await Promise.all([...allowed, ...refused].map(statusesFor))).toEqual([
    ...allowed.map(() => [200, 200]),
    ...refused.map(() => [404, 404]),
  ]);
  await root.abort();
});

test("a user can't replan with permissions that they lack, or switch off the approval of a plan", async () => {
  const transfer = writeSpy('transfer', { permissions: ['treasury'] });
  const { ynuo: client } = await serve(defineAgent({ name: 'a', tools: [transfer] }));
  const pageFor = (permissions) =>
    pageOf(createConsole({ client, authorize: () => ({ principal: { id: 'bob', permissions }, scope: 'all' }) }));
  const principal = { id: 'ann', permissions: ['treasury'] };
  const task = await client.start({ principal, plan: chain({ id: 'ask', wait: { question: 'Go on?' } }) });
  await nextWait(task);
  const plan = chain({ id: 'pay', tool: 'transfer' });
  const replan = { task: task.id, reason: 'Pay now', plan };

  expect(await pageFor([]).post('replan', replan)).toEqual({
    status: 403,
    body: expect.stringContaining('"treasury"'),
  });
  const start = { id: randomUUID().replaceAll('-', ''), plan, approvePlan: false };
  expect((await pageFor(['treasury']).post('start', start)).status).toBe(400);
  expect(transfer.calls).toEqual([]);
  expect((await pageFor(['treasury']).post('replan', replan)).status).toBe(200);
  expect((await task.result()).effects).toMatchObject([{ tool: 'transfer', status: 'applied' }]);
});

test('approvers count by what authorize says of them, and each is told who is still needed', async () => {
  const pay = writeSpy('pay', { approval: { approvers: 2, permission: 'finance' } });
  const { ynuo: client } = await serve(defineAgent({ name: 'payer', tools: [pay] }));
  const task = await client.start({ plan: chain({ id: 'pay', tool: 'pay' }), principal: { id: 'ann' } });
  const approve = (id, name, permissions, rest = {}) => {
    const authorize = () => ({ principal: { id: name, permissions }, scope: 'all' });
    return pageOf(createConsole({ client, authorize })).post('approve', { task: task.id, id, ...rest });
  };
  const { id } = await nextWait(task);
  expect(await approve(id, 'ann', ['finance'])).toEqual({ status: 403, body: expect.stringContaining('someone else') });
  expect(await approve(id, 'bob', [])).toEqual({ status: 403, body: expect.stringContaining('"finance"') });
  expect((await approve(id, 'bob', ['finance'])).body).toMatchObject({ count: 2, agreed: [{ by: 'bob' }] });

  // An edit closes the request, and the next one has the editor's approval alone.
  expect(await approve(id, 'cy', ['finance'], { args: { cents: 1 }, reason: 'Less' })).toEqual({
    status: 200,
    body: null,
  });
  const next = await nextWait(task, [id]);
  expect(await approve(next.id, 'bob', ['finance'])).toEqual({ status: 200, body: null });
  await task.result();
  expect(pay.calls).toMatchObject([{ approvals: [{ by: 'cy', reason: 'Less' }, { by: 'bob' }] }]);
});
