import { randomUUID } from 'node:crypto';
import { describe, expect, test, vi } from 'vitest';
import { defineAgent } from 'ynuo';
import { createConsole } from 'ynuo/http';
import { chain, connect, eventsOf, eventually, modelByRole, nextWait, reaches, serve } from '../support/harness.js';
import { spy, writeSpy } from '../support/tools.js';
import { address, inboxOf, newNonce, pageOf, paying, refusal, staffOf } from './console-calls.js';
import { testConsoleStore } from './console-store.suite.js';

const asAnn = () => ({ principal: { id: 'ann' } });

test('a user who is refused gets nothing, and a slip in the options or in the scope is an error', async () => {
  const { ynuo: client } = await connect();
  expect(() => createConsole({ client })).toThrow(/lacks "authorize"/);
  expect(() => createConsole({ client, authorize: asAnn, agent: 'a' })).toThrow(/Did you mean "agents"/);
  expect(() => createConsole({ client, authorize: asAnn, uiUrl: 'javascript:1' })).toThrow(/"uiUrl"/);

  const closed = createConsole({ client, authorize: () => undefined });
  expect((await closed(new Request(address))).status).toBe(401);
  expect((await pageOf(closed).get('inbox', { count: 1 })).status).toBe(401);

  const slips = [
    true,
    { ...asAnn(), scope: { principal: undefined } },
    { ...asAnn(), scope: { tenant: 'a' } },
    { ...asAnn(), scopes: {} },
    { ...asAnn(), scope: {} },
    { ...asAnn(), scope: null },
    { ...asAnn(), scope: 'acme' },
    { ...asAnn(), can: ['approve'] },
    { ...asAnn(), can: undefined },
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
  expect(await page.get('inbox', { count: 1e6 })).toEqual({ status: 400, body: expect.stringContaining('1 to 200') });
  expect((await page.post('approve', { task: 'a', id: 'b', by: 'the boss' })).body).toContain('unknown key "by"');
});

test("a scope keeps a user from other principals' tasks, and of two verdicts the second is told of the first", async () => {
  const [acme, pay] = [`acme-${randomUUID()}`, writeSpy('pay', { approval: true })];
  const { ynuo: client } = await serve(defineAgent({ name: 'a', tools: [pay] }));
  const userOf = (id) =>
    pageOf(
      createConsole({ client, agents: ['a'], authorize: () => ({ principal: { id }, scope: { principal: acme } }) }),
    );
  const [ann, bob, cy] = [userOf('ann'), userOf('bob'), userOf('cy')];
  const plan = chain({ id: 'pay', tool: 'pay' }, { id: 'ask', wait: { question: 'More?' } });
  const foreign = await client.start({ plan, principal: { id: 'other' } });
  const nonce = newNonce();
  expect((await ann.post('start', { id: nonce, agent: 'b', plan })).status).toBe(403);
  const own = client.task((await cy.post('start', { id: nonce, plan })).body.task);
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
  expect((await listed('tasks', { count: 50, only: 'open' })).body.items).toMatchObject([{ id: own.id, asks: 1 }]);

  const answers = await Promise.all([ann, bob].map((user) => user.post('approve', { task: own.id, id })));
  const winner = answers[0].status === 200 ? 'ann' : 'bob';
  expect(answers.filter(({ status }) => status !== 200)).toEqual([
    { status: 409, body: expect.stringContaining(`${winner} approved this request`) },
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
  const start = { id: newNonce(), plan, approvePlan: false };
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
  const stillNeeded = expect.objectContaining({ count: 2, agreed: [expect.objectContaining({ by: 'bob' })] });
  expect(await approve(id, 'ann', ['finance'])).toEqual({ status: 403, body: expect.stringContaining('someone else') });
  expect(await approve(id, 'bob', [])).toEqual({ status: 403, body: expect.stringContaining('"finance"') });
  expect((await approve(id, 'bob', ['finance'])).body).toEqual({ stillNeeded });
  expect((await approve(id, 'bob', ['finance'])).body).toEqual({ stillNeeded, isRepeat: true });

  // An edit closes the request, and the next one has the editor's approval alone.
  expect(await approve(id, 'cy', ['finance'], { args: { cents: 1 }, reason: 'Less' })).toEqual({
    status: 200,
    body: {},
  });
  const next = await nextWait(task, [id]);
  expect(await approve(next.id, 'bob', ['finance'])).toEqual({ status: 200, body: {} });
  await task.result();
  expect((await approve(id, 'bob', ['finance'])).body).toContain('cy approved this request with other arguments');
  expect(pay.calls).toMatchObject([{ approvals: [{ by: 'cy', reason: 'Less' }, { by: 'bob' }] }]);
});

describe('with the store', () => testConsoleStore(serve));

test('a page that waits for news asks Temporal nothing', async () => {
  const { ynuo: client, temporal } = await serve(defineAgent({ name: 'a' }));
  const task = await client.start({ plan: chain({ id: 'ask', wait: { question: 'Well?' } }) });
  await nextWait(task);
  const ann = staffOf(client, 'ann');
  await ann.get('news', {});
  const methods = [
    'describeWorkflowExecution',
    'describeTaskQueue',
    'listWorkflowExecutions',
    'startWorkflowExecution',
  ];
  const spies = methods.map((method) => vi.spyOn(temporal.workflowService, method));
  expect((await ann.get('news', { after: '0:0' })).body.changed).toBe(true);
  expect((await ann.get('log', { task: task.id, after: 0, wait: true, text: true })).body.parts).not.toEqual([]);
  expect(spies.flatMap((spy) => spy.mock.calls)).toEqual([]);
  await task.abort();
  expect(spies[0]).toHaveBeenCalled();
  for (const spy of spies) spy.mockRestore();
});

test('a verdict that is sent again has counted, and a loser is told who decided what, also after the end', async () => {
  const pay = writeSpy('pay', { approval: true });
  const { ynuo: client } = await serve(defineAgent({ name: 'a', tools: [pay] }));
  const [ann, bob] = [staffOf(client, 'ann'), staffOf(client, 'bob')];
  const steps = [1, 2].map((cents) => ({ id: `pay${cents}`, tool: 'pay', args: { cents } }));
  const task = await client.start({ plan: chain(...steps, { id: 'ask', wait: { question: 'More?' } }) });
  const verdicts = [
    ['approve', {}, { args: { cents: 9 } }, 'ann approved this request.'],
    ['approve', { args: { cents: 3 } }, { args: { cents: 4 } }, 'ann approved this request with other arguments.'],
    ['answer', { value: 'No' }, { value: 'Yes' }, 'ann answered "No".'],
  ];
  const ids = [];
  const expectSettled = async (index) => {
    const [[call, given, other, words], target] = [verdicts[index], { task: task.id, id: ids[index] }];
    expect(await ann.post(call, { ...target, ...given })).toEqual({ status: 200, body: { isRepeat: true } });
    expect(await ann.post(call, { ...target, ...other })).toEqual(refusal(409, words));
    expect(await bob.post(call, { ...target, ...given })).toEqual(refusal(409, words));
    expect((await bob.get('request', target)).body.settled).toMatchObject({ by: 'ann', message: words });
  };
  for (const [index, [call, given]] of verdicts.entries()) {
    ids.push((await nextWait(task, ids)).id);
    expect((await ann.post(call, { task: task.id, id: ids[index], ...given })).body).toEqual({});
    await expectSettled(index);
  }
  await task.result();
  for (const index of verdicts.keys()) await expectSettled(index);
  expect(pay.calls.map(({ args }) => args.cents)).toEqual([1, 3]);
});

test('a task that no worker has taken is listed, and its page says so', async () => {
  const { ynuo: client } = await connect();
  const [goal, ann] = [`Refund ${newNonce()}`, staffOf(client, 'ann')];
  const { task } = (await ann.post('start', { id: newNonce(), goal })).body;
  const { startTime } = await (await connect()).temporal.workflow.getHandle(task).describe();
  expect((await ann.get('task', { task })).body).toMatchObject({
    title: goal,
    hasBegun: false,
    startedAt: startTime.toISOString(),
    snapshot: { status: { state: 'created', warning: { message: expect.stringMatching(/^No worker is running/) } } },
  });
  expect((await ann.post('abort', { task, rollback: true })).status).toBe(200);

  const served = await serve(defineAgent({ name: 'a' }));
  const waiting = await served.ynuo.start({ goal, taskQueue: newNonce(), principal: { id: 'ann' } });
  const listFor = async (principal) =>
    (await staffOf(served.ynuo, 'x', { scope: { principal } }).get('tasks', { count: 5, search: waiting.id })).body
      .items;
  await eventually(async () => (await listFor('ann')).length > 0);
  expect([await listFor('ann'), await listFor('bob')]).toMatchObject([[{ title: goal, state: 'created' }], []]);
  for (const id of [task, waiting.id]) await served.temporal.workflow.getHandle(id).terminate();
});

test('each command needs its ability, and halting is not among the defaults', async () => {
  const { ynuo: client } = await connect();
  const calls = {
    decide: ['approve', 'reject', 'answer', 'resolve'],
    steer: ['pause', 'resume', 'replan', 'abort'],
    start: ['start', 'send'],
    halt: ['halt', 'lift'],
  };
  const allowedTo = async (user) => {
    const page = staffOf(client, 'ann', user);
    const allowed = [];
    for (const call of Object.values(calls).flat()) if ((await page.post(call, {})).status !== 403) allowed.push(call);
    return allowed;
  };
  for (const ability of Object.keys(calls)) expect(await allowedTo({ can: [ability] })).toEqual(calls[ability]);
  expect(await allowedTo({ can: ['view'] })).toEqual([]);
  expect(await allowedTo({})).toEqual([...calls.decide, ...calls.steer, ...calls.start]);
  expect(await staffOf(client, 'ann', { can: [] }).get('inbox', { count: 1 })).toEqual(refusal(403, 'may not use'));
});

test('nobody approves what they have asked for, as principal, by starting it for another, or by a replan', async () => {
  const pay = writeSpy('pay', { approval: true });
  const { ynuo: client } = await serve(defineAgent({ name: 'a', tools: [pay] }));
  const ann = staffOf(client, 'Ann', { scope: { principal: 'acme' } });
  const start = async (request) => client.task((await ann.post('start', { id: newNonce(), ...request })).body.task);
  const own = await client.start({ plan: paying({}), principal: { id: 'ann' } });
  const started = await start({ plan: paying({}), labels: { started_by: 'bob' } });
  const planned = await start({ plan: paying({}), approvePlan: true });
  const replanned = await client.start({
    plan: chain({ id: 'ask', wait: { question: '?' } }),
    principal: { id: 'acme' },
  });
  const question = await nextWait(replanned);
  await ann.post('replan', { task: replanned.id, reason: 'Pay', plan: paying({}) });

  const everywhere = staffOf(client, 'ann');
  for (const task of [own, started, planned, replanned]) {
    const target = { task: task.id, id: (await nextWait(task, task === replanned ? [question.id] : [])).id };
    expect(await everywhere.post('approve', target)).toEqual(refusal(403, 'You asked for this yourself'));
    expect((await everywhere.post('approve', { ...target, args: {} })).status).toBeGreaterThanOrEqual(400);
    await eventually(async () => (await inboxOf(everywhere, { search: task.id })).items[0]?.barred.approve);
    expect((await inboxOf(everywhere, { search: task.id, mine: true })).matching).toBe(0);
    expect((await everywhere.post('reject', target)).status).toBe(200);
    await task.result();
  }
  expect(pay.calls).toEqual([]);
});

test("a user who lacks a task's permissions can approve and stop it, but put nothing of their own into it", async () => {
  const pay = writeSpy('pay', { permissions: ['treasury'], approval: true });
  const { ynuo: client } = await serve(defineAgent({ name: 'a', tools: [pay] }));
  const [bob, peer] = [staffOf(client, 'bob'), staffOf(client, 'cy', { permissions: ['treasury'] })];
  const plan = chain({ id: 'ask', wait: { question: 'To whom?' } }, { id: 'pay', tool: 'pay', args: { to: 'acme' } });
  const started = await client.start({ plan, principal: { id: 'tess', permissions: ['treasury'] } });
  const [task, lacking] = [started.id, refusal(403, 'permissions that you lack: "treasury"')];

  const { id: question } = await nextWait(started);
  expect(await bob.post('answer', { task, id: question, value: 'bob' })).toEqual(lacking);
  await peer.post('answer', { task, id: question, value: 'acme' });
  const { id } = await nextWait(started, [question]);
  expect(await bob.post('approve', { task, id, args: { to: 'bob' } })).toEqual(lacking);
  expect(await bob.post('reject', { task, id, reason: 'Pay bob instead.' })).toEqual(lacking);
  expect(await bob.post('abort', { task, rollback: true })).toEqual(lacking);
  for (const _ of ['first', 'again']) expect((await bob.post('pause', { task })).status).toBe(200);
  expect(await bob.post('resume', { task })).toEqual(lacking);
  const { barred, requests } = (await bob.get('task', { task })).body;
  expect([Object.keys(barred), Object.keys(requests[0].barred)]).toEqual([
    ['undo', 'resume', 'replan'],
    ['edit', 'giveReason'],
  ]);
  await peer.post('resume', { task });
  await bob.post('approve', { task, id });
  await started.result();
  expect(pay.calls).toMatchObject([{ args: { to: 'acme' } }]);

  const own = await bob.post('start', { id: newNonce(), plan: paying({ to: 'bob' }) });
  expect((await client.task(own.body.task).result()).status).toBe('failed');
  expect(pay.calls).toHaveLength(1);
});

test('an edit with a typed placeholder is refused, since the tool would get another value than was shown', async () => {
  const pay = writeSpy('pay', { approval: true });
  const account = spy('account', { run: () => ({ password: 'hunter2-of-ann' }) });
  const { ynuo: client } = await serve(defineAgent({ name: 'a', tools: [account, pay] }));
  const args = { password: '{{steps.account.password}}', known: '[SECRET_99]' };
  const task = await client.start({
    plan: chain({ id: 'account', tool: 'account' }, { id: 'pay', tool: 'pay', args }),
  });
  const { id, args: masked } = await nextWait(task);
  const [ann, target] = [staffOf(client, 'ann'), { task: task.id, id }];
  const { value } = (await ann.get('request', target)).body.open;
  const edit = (memo) => ann.post('approve', { ...target, args: { ...value, memo } });
  for (const typed of [masked.password, args.known]) expect(await edit([`see ${typed}`])).toEqual(refusal(400, typed));
  await edit('Fine');
  await task.result();
  expect(pay.calls).toMatchObject([{ args: { ...value, memo: 'Fine' } }]);
});

test('those who edit a call can still approve that call', async () => {
  const pay = writeSpy('pay', { approval: { approvers: 2 } });
  const { ynuo: client } = await serve(defineAgent({ name: 'a', tools: [pay] }));
  const [task, ids] = [await client.start({ plan: paying({ cents: 1 }) }), []];
  for (const [name, args] of [['ann', { cents: 2 }], ['bob', { cents: 3 }], ['ann']]) {
    ids.push((await nextWait(task, ids)).id);
    expect((await staffOf(client, name).post('approve', { task: task.id, id: ids.at(-1), args })).status).toBe(200);
  }
  await task.result();
  expect(pay.calls).toMatchObject([{ args: { cents: 3 } }]);
});

test("a scoped user halts only their own tenant, and can't lift an operator's halt or see another tenant's", async () => {
  const pay = writeSpy('pay');
  const { ynuo: client } = await serve(defineAgent({ name: 'a', tools: [pay] }));
  const operator = staffOf(client, 'olga', { can: ['halt'] });
  const ann = staffOf(client, 'ann', { can: ['halt'], scope: { principal: 'acme' } });
  const halt = async (page, named) => (await page.post('halt', { id: newNonce(), reason: 'Fraud', ...named })).body;
  const start = (id) => client.start({ plan: paying({}), principal: { id } });

  expect(await halt(ann, { principal: 'other' })).toContain('only the tasks that you can see');
  const id = newNonce();
  const own = await halt(ann, { id });
  expect([own.principal, await halt(ann, { id })]).toEqual(['acme', own]);
  const held = await start('acme');
  await (await start('other')).result();
  const troubled = async () => (await ann.get('tasks', { count: 5, only: 'trouble' })).body.items[0];
  expect(await eventually(troubled)).toMatchObject({
    id: held.id,
    trouble: { held: expect.stringContaining('Fraud') },
  });

  const imposed = await halt(operator, { principal: 'acme' });
  await halt(operator, { principal: 'other' });
  const seen = [
    { ...own, mayLift: true },
    { ...imposed, by: undefined, mayLift: false },
  ];
  expect((await ann.get('halts', {})).body).toEqual(seen);
  expect((await ann.post('lift', { halt: imposed.id })).status).toBe(403);
  await ann.post('lift', { halt: own.id });
  expect(await halt(ann, { id })).toContain('has been lifted since');
  await operator.post('lift', { halt: imposed.id });
  await reaches(held, 'done');
  expect(pay.calls).toHaveLength(2);
});

test("a user's earlier chats are listed, without a colleague's or a customer's", async () => {
  const model = await modelByRole({ plan: { code: [], answer: 'Hello.' }, text: 'Hello.' });
  const { ynuo: client } = await serve(defineAgent({ name: 'a', model: model.config }));
  const [ann, bob] = ['ann', 'bob'].map((id) => staffOf(client, id, { scope: { principal: 'acme' } }));
  const say = async (page, session, text) =>
    client.task((await page.post('send', { id: newNonce(), session, text })).body.task).result();
  await say(ann, 'one', 'Where is order 1?');
  await say(bob, 'one', 'Mine');
  await (await client.send({ principal: { id: 'acme' }, session: 'web', text: 'A customer' })).result();
  await say(ann, 'two', 'And order 2?');
  expect((await ann.get('chats', {})).body).toMatchObject([
    { session: 'two', agent: 'a', title: 'And order 2?' },
    { session: 'one', agent: 'a', title: 'Where is order 1?' },
  ]);
  const texts = (await ann.get('messages', { session: 'one' })).body.map(({ text }) => text);
  expect(texts).toEqual(['Where is order 1?', 'Hello.']);
});
