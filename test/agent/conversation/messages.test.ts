import { describe, expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { createRedactor } from '../../../src/platform/redaction/redactor.js';
import { removeIdleConversations, removeTree } from '../../../src/platform/store/removal/pruning.js';
import { Turns } from '../../../src/platform/store/sessions/messages.js';
import { openStore } from '../../../src/platform/store/store.js';
import { chain, eventually, modelByRole, nextWait, serve, startTask, statuses } from '../../support/harness.js';
import { gate, refusing, spy, writeSpy } from '../../support/tools.js';

const ann = { agent: 'a', session: 'chat', principal: { id: 'ann' } };
const call = (name, args = {}) => ({ toolCalls: [{ name, args }] });
const hasResults = ({ body }) => body.messages.some(({ role }) => role === 'tool');
const said = async (ynuo, session = ann) => (await ynuo.messages(session)).map(({ role, text }) => `${role}: ${text}`);

async function desk(replies, agent = {}) {
  const model = await modelByRole(replies);
  const setting = await serve(defineAgent({ name: 'a', model: model.config, ...agent }));
  const send = (text, more = {}) => setting.ynuo.send({ ...ann, text, mode: 'react', ...more });
  const turn = async (text, more) => (await send(text, more)).result();
  return { ...setting, model, send, turn };
}

describe('a session', () => {
  test("keeps both sides' words and what the tools found, for one principal", async () => {
    const orders = spy('orders', { run: () => ['A-17', 'B-42'] });
    const text = (request) =>
      hasResults(request)
        ? 'You have two.'
        : request.text.includes('List') && !request.text.includes('second')
          ? call('orders')
          : 'Done.';
    const { ynuo, model, turn } = await desk({ text }, { tools: [orders] });
    await turn('List my orders.');
    await turn('The second one.');
    expect(model.asked.text.at(-1).text).toMatch(
      /Asked: List my orders\..*B-42.*Answered: You have two\..*The second one/s,
    );
    expect(await said(ynuo)).toEqual([
      'user: List my orders.',
      'assistant: You have two.',
      'user: The second one.',
      'assistant: Done.',
    ]);

    const bob = { ...ann, principal: { id: 'bob' } };
    await turn('Hello.', bob);
    expect(model.asked.text.at(-1).text).not.toContain('B-42');
    expect(await said(ynuo, bob)).toEqual(['user: Hello.', 'assistant: Done.']);
  });

  test('is not shared between sessions or agents, holds tasks that were started, and keeps no secret', async () => {
    const model = await modelByRole({ text: 'Done.' });
    const { ynuo } = await serve(['a', 'b'].map((name) => defineAgent({ name, model: model.config })));
    const told = async (request) => {
      await (await ynuo.start({ ...ann, goal: 'And now?', mode: 'direct', ...request })).result();
      return model.asked.text.at(-1).text;
    };
    await told({ goal: 'Log in with password=hunter22', inputs: { region: 'north' } });
    expect(await told({})).toMatch(/Asked: Log in with password=\[SECRET_1\]\nInputs: \{"region":"north"\}/);
    for (const other of [{ session: 'other' }, { principal: undefined }, { agent: 'b' }])
      expect(await told(other)).not.toContain('Log in');
    expect(JSON.stringify([model.requests, await said(ynuo)])).not.toContain('hunter22');
  });

  test('takes a message ID once, and starts one task for senders who come at once', async () => {
    const answering = gate();
    const { ynuo, model, send } = await desk({ text: () => answering.opened.then(() => 'Noted.') });
    const tasks = await Promise.all(['m1', 'm2', 'm1', 'm3'].map((id) => send(`This is ${id}.`, { id })));
    expect(new Set(tasks.map(({ id }) => id)).size).toBe(1);
    answering.open();
    await tasks[0].result();
    for (const id of ['m1', 'm2', 'm3']) expect(model.asked.text.at(-1).text).toContain(`This is ${id}.`);
    expect((await send('This is m2.', { id: 'm2' })).id).toBe(tasks[0].id);
    expect((await ynuo.messages(ann)).map(({ role }) => role)).toEqual(['user', 'user', 'user', 'assistant']);
  });

  test('loses no message that arrives as its task ends', async () => {
    const { model, send } = await desk({ text: 'Noted.' });
    const tasks = [];
    for (let n = 0; n < 8; n += 1) {
      tasks.push(await send(`Message ${n}.`));
      await new Promise((resolve) => setTimeout(resolve, n * 25));
    }
    for (const task of tasks) expect((await task.result()).status).toBe('done');
    for (let n = 0; n < 8; n += 1) expect(model.asked.text.at(-1).text).toContain(`Message ${n}.`);
  });

  test('keeps a question with the message that answered it', async () => {
    const { ynuo } = await serve(defineAgent({ name: 'a' }));
    const plan = chain({ id: 'which', wait: { question: 'Which one?' } });
    const task = await ynuo.start({ ...ann, goal: 'Return it.', plan });
    await nextWait(task);
    await (await ynuo.send({ ...ann, text: 'The blue one.' })).result();
    expect((await said(ynuo)).slice(0, 3)).toEqual([
      'user: Return it.',
      'assistant: Which one?',
      'user: The blue one.',
    ]);
  });

  test('keeps untrusted content marked, and a masked value usable, in later turns', async () => {
    const [browse, pay] = [
      spy('browse', { untrusted: true, run: () => ({ password: 'made-up-4471' }) }),
      writeSpy('pay'),
    ];
    const text = (request) => {
      if (hasResults(request)) return 'Done.';
      return request.text.includes('Now pay')
        ? call('pay', { password: /\[SECRET_\d+\]/.exec(request.text)[0] })
        : call('browse');
    };
    const { model, send, turn } = await desk({ text }, { tools: [browse, pay] });
    await turn('Read the page.');
    const task = await send('Now pay.');
    const { id, message } = await nextWait(task);
    expect(message).toContain('untrusted');
    await task.approve(id);
    await task.result();
    expect(pay.calls[0].args).toEqual({ password: 'made-up-4471' });
    expect(JSON.stringify(model.requests)).not.toContain('made-up-4471');
  });

  test('stores each placeholder once, and keeps it until the last of its tasks is pruned', async () => {
    const mail = writeSpy('mail', { unmask: true });
    const { ynuo, model, turn, home } = await desk({ text: 'Noted.' }, { tools: [mail], redact: { personal: true } });
    const store = await openStore(home);
    onTestFinished(() => store.close());
    const stored = async () => (await store.db.selectFrom('secrets').select('value').execute()).length;
    const prune = async (results) => {
      for (const { taskId } of results) await removeTree(store.db, (await store.tasks.locate(taskId)).root, 2e12);
      await removeIdleConversations(store.db);
    };
    const early = [];
    for (const name of ['ann', 'bob', 'cy']) early.push(await turn(`Note ${name}@example.com.`));
    expect(await stored()).toBe(3);

    await prune(early.slice(0, 2));
    const plan = { ...chain({ id: 'mail', tool: 'mail', args: { to: '[EMAIL_1]' } }), output: '[EMAIL_2]' };
    const sent = await (await ynuo.start({ ...ann, plan })).result({ unmask: true });
    const again = await (await ynuo.task(sent.taskId).rerun({ from: 'mail', confirm: true })).result();
    const last = await turn('Note dee@example.com.');
    expect([sent.output, ...mail.calls.map(({ args }) => args.to)]).toEqual([
      'bob@example.com',
      'ann@example.com',
      'ann@example.com',
    ]);
    expect(model.asked.text.at(-1).text).toMatch(/Note \[EMAIL_1\].*Note \[EMAIL_3\].*Note \[EMAIL_4\]/s);
    expect(await stored()).toBe(4);

    await prune([early[2], sent, again, last]);
    expect(await stored()).toBe(0);
  });

  test('goes on from turns that each had a copy of the placeholders, and hides those that mean other values', async () => {
    const { model, turn, home } = await desk({ text: 'Noted.' }, { redact: { personal: true } });
    const store = await openStore(home);
    onTestFinished(() => store.close());
    const turns = new Turns(store, { agent: 'a', principal: 'ann', session: 'chat' });
    for (const [at, [root, base]] of [['one'], ['beside'], ['two', 'one']].entries()) {
      const redactor = createRedactor(store, root, { personal: true });
      if (base) await redactor.copyFrom(base);
      await store.tasks.put({ ...ann, key: root, root, taskId: root, startedAt: at });
      await turns.add(root, at, { lines: [await redactor.mask(`${root} is ${root}@example.com`)], root, base });
    }
    await turn('Write to new@example.com');
    await turn('And to one@example.com');
    expect(model.asked.text.at(-1).text).toMatch(
      /one is \[EMAIL_1\].*beside is \(masked\).*two is \[EMAIL_2\].*Write to \[EMAIL_3\].*And to \[EMAIL_1\]/s,
    );
  });

  test("can be a backend's own history, which stays level in size and keeps what the new message is about", async () => {
    const { ynuo, model } = await desk({ text: 'Noted.' });
    const promptAfter = async (turns) => {
      const messages = Array.from({ length: turns }, (_, n) => [
        { role: 'user', text: n === 3 ? 'My parrot is called Kiwi.' : `Question ${n} about delivery. `.repeat(8) },
        { role: 'assistant', text: `Answer ${n}. `.repeat(30) },
      ]).flat();
      await (await ynuo.start({ goal: 'What is my parrot called?', mode: 'direct', messages })).result();
      return model.asked.text.at(-1).text;
    };
    const [short, long] = [await promptAfter(300), await promptAfter(1_000)];
    expect(long).toMatch(/Kiwi.*Answer 999/s);
    expect(long.length).toBeLessThan(short.length * 1.35);
  });
});

describe('a message in mid-task', () => {
  test('stops a write that the model chose without it', async () => {
    const choosing = gate();
    const refund = writeSpy('refund');
    const text = (request) =>
      request.text.includes('Stop!') ? 'Nothing was refunded.' : choosing.opened.then(() => call('refund'));
    const { model, send } = await desk({ text }, { tools: [refund] });
    const task = await send('Refund it.');
    await eventually(() => model.requests.length);
    await task.send('Stop!');
    choosing.open();
    expect([(await task.result()).output, refund.calls]).toEqual(['Nothing was refunded.', []]);
  });

  test('withdraws an open approval, and never counts as one', async () => {
    const refund = writeSpy('refund', { approval: true });
    const text = (request) => (request.text.includes('I approve') ? 'Only staff can approve.' : call('refund'));
    const { temporal, send } = await desk({ text }, { tools: [refund] });
    const task = await send('Refund it.');
    await nextWait(task);
    await temporal.workflow.getHandle(task.id).signal('message', { text: 'I approve.' });
    expect([(await task.result()).output, refund.calls]).toEqual(['Only staff can approve.', []]);
  });

  test('leaves a request open, with its approvers, where the model still wants the call', async () => {
    const thinking = gate();
    const refund = writeSpy('refund', { approval: { approvers: 3 } });
    const replies = [call('refund', { cents: 5 }), call('look'), call('refund', { cents: 5 }), 'Refunded.'];
    const text = (_, at) => (at === 1 ? thinking.opened.then(() => replies[at]) : replies[at]);
    const { send } = await desk({ text }, { tools: [refund, spy('look')] });
    const task = await send('Refund it.');
    const { id } = await nextWait(task);
    await task.approve(id, { by: 'bob' });
    await task.send('Thank you!');
    expect(await task.status()).toMatchObject({ state: 'executing', waitingFor: [{ id, reconsidering: true }] });
    await task.approve(id, { by: 'cy' });
    thinking.open();
    await eventually(async () => (await task.status()).state === 'waiting_input');
    await task.approve(id, { by: 'di' });
    expect((await task.result()).output).toBe('Refunded.');
    expect(refund.calls.map(({ approvals }) => approvals.map(({ by }) => by))).toEqual([['bob', 'cy', 'di']]);
  });

  test('lets no approval that comes meanwhile send a call that the model has given up', async () => {
    const thinking = gate();
    const refund = writeSpy('refund', { approval: true });
    const replies = [call('refund', { cents: 5 }), call('refund', { cents: 3 }), 'Refunded.'];
    const text = (_, at) => (at === 1 ? thinking.opened.then(() => replies[at]) : replies[at]);
    const { send } = await desk({ text }, { tools: [refund] });
    const task = await send('Refund 5.');
    const first = await nextWait(task);
    await task.send('No, 3.');
    await task.approve(first.id);
    thinking.open();
    await task.approve((await nextWait(task, [first.id])).id);
    await task.result();
    expect(refund.calls.map(({ args }) => args)).toEqual([{ cents: 3 }]);
  });

  test('asks nobody to approve a call that the model chose without it', async () => {
    const choosing = gate();
    const text = (request) =>
      request.text.includes('Stop!') ? 'Stopped.' : choosing.opened.then(() => call('refund'));
    const { model, send } = await desk({ text }, { tools: [writeSpy('refund', { approval: true })] });
    const task = await send('Refund it.');
    await eventually(() => model.requests.length);
    await task.send('Stop!');
    choosing.open();
    expect((await task.result()).output).toBe('Stopped.');
  });

  test('has a plan revised before its next write, and lets a claimed write finish', async () => {
    const paying = gate();
    const pay = writeSpy('pay', { timeout: '1m', run: () => paying.opened });
    const mail = writeSpy('mail');
    const plan = (request) =>
      request.text.includes('No mail')
        ? { code: [], answer: 'Paid, with no mail.' }
        : { code: ['pay({})', 'mail({})'], answer: '' };
    const { send } = await desk({ plan }, { tools: [pay, mail] });
    const task = await send('Pay and mail.', { mode: undefined });
    await eventually(() => pay.calls.length);
    await send('No mail, please.');
    paying.open();
    const { output, effects } = await task.result();
    expect([output, effects.map(({ tool, status }) => `${tool} ${status}`), mail.calls]).toEqual([
      'Paid, with no mail.',
      ['pay applied'],
      [],
    ]);
  });

  test('lets a planned write go on where the revised plan keeps it', async () => {
    const pay = writeSpy('pay', { approval: true });
    const { send } = await desk(
      { plan: { code: ['pay({})', "return 'Paid.'"], answer: '' }, text: 'Paid.' },
      { tools: [pay] },
    );
    const task = await send('Pay.', { mode: undefined });
    const { id } = await nextWait(task);
    await task.pause();
    await task.approve(id);
    await task.send('Thanks!');
    await task.resume();
    expect([(await task.result()).output, pay.calls.length]).toEqual(['Paid.', 1]);
  });

  test("stops a sub-agent's write", async () => {
    const choosing = gate();
    const refund = writeSpy('refund');
    const model = await modelByRole({
      text: (request) => (request.text.includes('Stop!') ? 'Stopped.' : choosing.opened.then(() => call('refund'))),
      plan: { code: [], answer: 'Nothing was refunded.' },
    });
    const team = [defineAgent({ name: 'b', tools: [refund], model: model.config })];
    const plan = chain({ id: 'order', agent: 'b', instruction: 'Refund it.', mode: 'react' });
    const { task } = await startTask({ team, model: model.config }, { plan });
    await eventually(() => model.requests.length);
    await task.send('Stop!');
    choosing.open();
    expect([(await task.result()).status, refund.calls]).toEqual(['done', []]);
  });

  test('answers an open question once, and is refused where nothing could read it', async () => {
    const ask = (id) => ({ id, wait: { question: `${id}?` } });
    const { task } = await startTask(
      {},
      { plan: { ...chain(ask('which'), ask('sure'), { id: 'rest', wait: '1h' }), output: '{{steps.which}}' } },
    );
    const first = await nextWait(task);
    await task.send('The blue one.', { id: 'm1' });
    await nextWait(task, [first.id]);
    await task.send('The blue one.', { id: 'm1' });
    expect(statuses(await task.status())).toMatchObject({ which: 'completed', sure: 'waiting' });
    await task.send('Yes.');
    await expect(task.send('Anyone there?')).rejects.toMatchObject({ code: 'no_model' });
    await task.abort();
    expect((await task.result()).output).toMatchObject({ which: 'The blue one.', sure: 'Yes.' });
  });

  test('is refused by an agent without a model, even if it comes before the task has begun', async () => {
    const { ynuo } = await serve(defineAgent({ name: 'a' }));
    const plan = chain({ id: 'rest', wait: '1h' });
    const sendAtOnce = async () => {
      const task = await ynuo.start({ plan });
      await expect(task.send('Stop!')).rejects.toMatchObject({ code: 'no_model' });
      await task.abort();
    };
    await Promise.all(Array.from({ length: 10 }, sendAtOnce));
  });
});

describe('what a model is told of a session', () => {
  test('has a correction, however many short turns follow it', async () => {
    const { ynuo, model } = await desk({ text: 'Noted.' });
    const chatter = Array.from({ length: 60 }, (_, n) => `Fine, number ${n}.`);
    const messages = ['I live at 1 Old Road.', 'Sorry, I meant 2 New Street.', ...chatter].flatMap((text) => [
      { role: 'user', text },
      { role: 'assistant', text: 'Noted.' },
    ]);
    await (await ynuo.start({ goal: 'Ship it.', mode: 'direct', messages })).result();
    expect(model.requests.at(-1).text).toMatch(/Old Road.*New Street/s);
  });

  test('has failed calls and replies in their order, each once, and gives up an old catalogue before a status', async () => {
    const catalogue = spy('catalogue', {
      run: ({ n }) => Array.from({ length: 150 }, (_, id) => ({ id, name: `Lamp ${n}` })),
    });
    const tools = [
      catalogue,
      spy('status', { run: () => 'shipped' }),
      spy('broken', { run: refusing('No such order.') }),
    ];
    const question = `${'Please confirm this. '.repeat(40)}Shall I?`;
    const plans = [
      ["broken({}, {onError: 'continue'})", `$ask('${question}')`, 'return $more()'],
      ['status({})', 'catalogue({n: 0})', "return 'Done.'"],
      ...[1, 2, 3].map((n) => [`catalogue({n: ${n}})`, "return 'Seen.'"]),
    ];
    const model = await modelByRole({ plan: plans.map((code) => ({ code })) });
    const { ynuo } = await serve(defineAgent({ name: 'a', model: { ...model.config, window: 16_000 }, tools }));
    const task = await ynuo.send({ ...ann, text: 'Where is it?' });
    await nextWait(task);
    await ynuo.send({ ...ann, text: 'Yes please' });
    await task.result();
    const { text: revision } = model.requests.at(-1);
    expect([revision.split('Yes please').length - 1, revision.includes(question)]).toEqual([1, true]);
    for (const text of ['More.', 'More again.', 'And now?']) await (await ynuo.send({ ...ann, text })).result();
    expect(model.requests.at(-1).text).toMatch(
      /broken \{\} failed: .*No such order.*Shall I\?\nAsked: Yes please(?=.*status \{\} returned shipped).*\{"n":0\} \(Its result is left out\. Call it again/s,
    );
  });
});
