import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { z } from 'zod';
import { openStore } from '../../dist/platform/store/store.js';
import { loadForRehearsal, withoutResources } from '../../dist/rehearsal/agents.js';
import { replay } from '../../dist/rehearsal/replay.js';
import { eventually, modelByRole, nextWait, serve } from '../support/harness.js';
import { gate, refusing } from '../support/tools.js';
import { code, mail, pay, payables, paying, read } from './payables.js';

/** Each difference as `task kind tool arguments`. */
const outline = ({ tasks }) =>
  tasks.flatMap(({ taskId, differences }) =>
    differences.map(({ kind, tool, changes = [] }) =>
      [taskId.split(':')[0], kind, tool, ...changes.map(({ argument }) => argument)].join(' '),
    ),
  );

export function replayTests(serving = async () => ({})) {
  /** `again` replays all tasks so far, under the first options with these on top, and checks that no tool ran. */
  async function recorded(options = {}, around = (agent) => agent) {
    const world = payables(options);
    const place = await serving();
    const setting = await serve(around(world.agent), place);
    const start = (name, request) => setting.ynuo.start({ ...request, id: `${name}:${randomUUID()}` });
    const again = async (changed = {}, { reads = 0, ...settings } = {}) => {
      const merged = { ...options, ...changed, pay: { ...options.pay, ...changed.pay } };
      const today = payables(merged);
      const store = await openStore(setting.home, place.databaseUrl);
      onTestFinished(() => store.close());
      const roots = store.db.selectFrom('tasks').whereRef('key', '=', 'root').orderBy('started_at');
      const tasks = await roots.select(['key', 'started_at as startedAt']).execute();
      const agents = withoutResources(await loadForRehearsal([around(today.agent)]));
      const report = await replay({ store, agents, tasks, budget: {}, parallel: 8, ...settings });
      expect([...today.calls(), today.undone.length, report.totals.tasks]).toEqual([reads, 0, 0, 0, tasks.length]);
      return report;
    };
    const run = async (name, request) => (await start(name, request)).result();
    return { ...world, ...setting, start, run, again };
  }

  test('an unchanged agent makes the same writes, through races for a cap, rollbacks and failures', async () => {
    const run = ({ id }) => (id === 4 ? refusing('The account is closed.')() : { transfer: `T${id}` });
    const invoice = { run: ({ id }) => (id > 50 ? refusing('No such invoice.')() : { iban: `DE${id}`, cents: 150 }) };
    const { run: runTask, again } = await recorded({
      pay: { run, resource: { name: randomUUID(), limit: 3 } },
      invoice,
    });
    const failing = { id: 'next', tool: 'invoice', args: { id: 99 }, requires: ['pay'] };
    const race = (ids) =>
      Promise.all(ids.map((id) => runTask('t', paying(id, id % 5 ? undefined : [read, pay, failing]))));
    // The log can't order a refusal and an amount that was freed at the same moment, so those race apart.
    const results = [...(await race([1, 4, 5, 1, 10])), ...(await race([2, 3, 6, 7, 8, 9, 11]))];
    expect(results.map(({ reason }) => reason?.code)).toEqual(expect.arrayContaining(['cap_exceeded', 'tool_failed']));
    expect(await again()).toMatchObject({ tasks: [], totals: { same: 12 } });
  });

  test('a changed rule, schema or template is found, and only in the tasks that it touches', async () => {
    const template = (text) => [
      { name: 't', inputs: { id: { type: 'number' } }, steps: [read, pay, { ...mail, args: { text } }] },
    ];
    const { run, again } = await recorded({ templates: template('Paid') });
    await run('one', paying(1));
    await run('two', { agent: 'a', template: 't', inputs: { id: 2 } });
    await run('six', paying(6));
    const caps = [{ name: 'daily', amount: ({ cents }) => cents, max: 800 }];
    const capped = await again({ pay: { caps } });
    expect(outline(capped)).toEqual(['six gone pay', 'six gone mail']);
    expect(capped.tasks).toMatchObject([{ before: 'done', after: 'failed', refused: [{ rule: 'cap_exceeded' }] }]);
    const approval = ({ cents }) => cents > 500 && { approvers: 2 };
    expect(outline(await again({ pay: { approval } }))).toEqual(['six changed pay (approval)']);
    expect(outline(await again({ templates: template('Settled') }))).toEqual(['two changed mail text']);

    const input = z.object({ id: z.number(), iban: z.string(), cents: z.number().transform((n) => Math.min(n, 500)) });
    const clipped = await again({ pay: { input } });
    expect(clipped.tasks).toMatchObject([
      { differences: [{ changes: [{ argument: 'cents', from: 600, to: 500 }] }], notRehearsed: [{ stepId: 'mail' }] },
    ]);
    const simulate = () => ({ transfer: 'new' });
    expect(outline(await again({ pay: { input, simulate } }))).toEqual([
      'six changed pay cents',
      'six changed mail text',
    ]);
    const output = z.object({ iban: z.string(), cents: z.number().max(150) });
    expect(outline(await again({ invoice: { output } })).filter((line) => line.startsWith('one'))).toEqual([]);
    expect((await again({ invoice: { output } })).totals).toMatchObject({ different: 2, gone: 3 });
  });

  test('generated defaults and results that a schema has transformed come from the record', async () => {
    const input = z.object({
      ...{ id: z.number(), iban: z.string(), cents: z.number() },
      reference: z.string().default(() => randomUUID()),
      at: z.date().default(() => new Date()),
      second: z.number().default(() => Math.floor(Date.now() / 1_000)),
      currency: z.string().default('EUR'),
    });
    const output = z.object({ iban: z.string(), cents: z.number().transform((n) => n * 2), due: z.date() });
    const invoice = { output, run: () => ({ iban: 'DE1', cents: 50, due: new Date() }) };
    const { run, again } = await recorded({ pay: { input }, invoice });
    await run('one', paying(1));
    const second = Math.floor(Date.now() / 1_000);
    await eventually(() => Math.floor(Date.now() / 1_000) > second);
    expect((await again()).tasks).toEqual([]);
    const inDollars = input.extend({ currency: z.string().default('USD') });
    expect(outline(await again({ pay: { input: inDollars } }))).toEqual(['one changed pay currency']);
  });

  test('verdicts, edits, answers, events, replans and aborts come from the record', async () => {
    const { start, again } = await recorded({ pay: { approval: true } });
    const decided = async (name, request, decide) => {
      const task = await start(name, request);
      await decide(task, (await nextWait(task)).id);
      return task.result();
    };
    const long = 'a long answer '.repeat(200);
    const asking = [
      { id: 'ask', wait: { question: 'Which?' } },
      { id: 'hook', wait: { event: 'cleared' }, requires: ['ask'] },
      { id: 'mail', tool: 'mail', args: { answer: '{{steps.ask}}', event: '{{steps.hook}}' } },
    ];
    const answering = (value) => async (task, id) => {
      await task.answer(id, value);
      await task.emit('cleared', { on: 'Monday' });
    };
    const results = await Promise.all([
      decided('yes', paying(1), (task, id) => task.approve(id, { by: 'ann' })),
      decided('no', paying(2), (task, id) => task.reject(id, { reason: 'Not ours.' })),
      decided('edit', paying(3), (task, id) => task.approve(id, { args: { id: 3, iban: 'DE3', cents: 7 } })),
      decided('abort', paying(4), (task) => task.abort({ reason: 'Stop.' })),
      decided('replan', paying(5), (task) =>
        task.replan('Just mail.', { plan: { steps: [{ ...mail, args: { n: 5 } }] } }),
      ),
      decided('short', paying(6, asking), answering({ pick: 2 })),
      decided('long', paying(7, asking), answering(long)),
      decided('expired', paying(8, undefined, { limits: { approvalTimeout: '2s' } }), () => {}),
    ]);
    expect(results.map(({ effects }) => effects.length)).toEqual([2, 0, 2, 0, 1, 1, 1, 0]);
    expect((await again()).tasks).toEqual([]);
    const unasked = outline(await again({ pay: { approval: false, caps: undefined } }));
    expect(unasked).toEqual(expect.arrayContaining(['yes changed pay (approval)', 'no new pay', 'expired new pay']));
  });

  test('a read that the record lacks is reported, and made only on request', async () => {
    const template = (id) => [
      {
        name: 't',
        steps: [
          { ...read, args: { id } },
          { ...pay, args: { ...pay.args, id: 1 } },
        ],
      },
    ];
    const { run, again } = await recorded({ templates: template(1) });
    await run('one', { agent: 'a', template: 't' });
    const lacking = await again({ templates: template(2) });
    expect(lacking.totals).toMatchObject({ incomplete: 1, gone: 0 });
    expect(lacking.tasks[0].notRehearsed[0]).toEqual({
      stepId: 'read',
      why: expect.stringContaining('no result of invoice'),
    });
    expect(outline(await again({ templates: template(2) }, { realReads: true, reads: 1 }))).toEqual([
      'one changed pay iban cents',
    ]);
  });

  test("a model's reply comes from the record until its request changes, and then only within the budget", async () => {
    const plan = ({ text }) => {
      const id = Number(text.match(/invoice (\d)/)[1]);
      const iban = text.includes('Prefer XX') && id === 2 ? '"XX"' : 'found.iban';
      return code(`const found = invoice({id: ${id}})`, `return pay({id: ${id}, iban: ${iban}, cents: found.cents})`);
    };
    const model = await modelByRole({ plan, text: 'It is paid.' });
    const { run, again } = await recorded({ model: model.config, memory: { templates: true } });
    for (const id of [1, 2, 3]) await run(`t${id}`, { agent: 'a', goal: `Pay invoice ${id}` });
    const asked = model.requests.length;
    expect(await again()).toMatchObject({ tasks: [], usage: { modelCalls: 0 } });
    expect(model.requests).toHaveLength(asked);

    expect(outline(await again({ instructions: 'Prefer XX' }))).toEqual(['t2 changed pay iban']);
    // Only the first task had not been shown the shape of an invoice.
    expect(model.requests.slice(asked).filter(({ text }) => text.includes('returned before'))).toHaveLength(2);
    expect((await again({ model: { ...model.config, temperature: 0.5 } })).usage.modelCalls).toBe(6);
    const short = await again({ instructions: 'Prefer XX' }, { budget: { maxTokens: 1 }, parallel: 1 });
    expect(short).toMatchObject({
      usage: { modelCalls: 1 },
      budget: { isSpent: true },
      totals: { incomplete: 3, gone: 0 },
    });
  });

  test('a conversation is replayed turn by turn, with its placeholders and a message in mid-task', async () => {
    const held = gate();
    const calling = (name, args) => ({ toolCalls: [{ name, args }] });
    const replies = [
      calling('invoice', { id: 1 }),
      'It is 100 cents.',
      calling('pay', { id: 1, iban: 'DE1', cents: 100 }),
      calling('pay', { id: 1, iban: 'DE1', cents: 100 }),
      calling('mail', { to: '[EMAIL_1]' }),
      'Paid.',
    ];
    const model = await modelByRole({
      text: async (_, at) => (at === 2 ? held.opened.then(() => replies[at]) : replies[at]),
    });
    const options = { model: model.config, redact: { personal: true }, pay: { sources: { iban: ['invoice.iban'] } } };
    const { ynuo, again, calls } = await recorded(options);
    const send = (text) => ynuo.send({ agent: 'a', session: 's', mode: 'react', text });
    await (await send('I am ann@example.com. What is invoice 1?')).result();
    const second = await send('Pay it.');
    await eventually(() => model.requests.length === 3);
    await send('And mail me.');
    held.open();
    expect([(await second.result()).output, calls()[1]]).toEqual(['Paid.', 1]);
    expect(await again()).toMatchObject({
      tasks: [],
      totals: { writes: calls()[1] + calls()[2] },
      usage: { modelCalls: 0 },
    });
  });

  test("a sub-agent's writes and requests are replayed", async () => {
    const templates = [{ name: 'settle', inputs: { id: { type: 'number' } }, steps: [read, pay] }];
    const boss = (agent) => defineAgent({ name: 'boss', team: [agent] });
    const { start, again } = await recorded({ templates, pay: { approval: true } }, boss);
    const steps = [{ id: 'order', agent: 'a', instruction: 'Pay', template: 'settle', inputs: { id: 2 } }];
    const task = await start('boss', { agent: 'boss', plan: { steps } });
    await task.approve((await nextWait(task)).id);
    await task.result();
    expect(await again()).toMatchObject({ tasks: [], totals: { writes: 1 } });
    expect(outline(await again({ policy: ({ tool }) => (tool === 'pay' ? { deny: 'No.' } : undefined) }))).toEqual([
      'boss gone pay',
    ]);
  });

  test('a task that now waits for what the record lacks is incomplete, and its writes are not said to be gone', async () => {
    const template = (...first) => [
      { name: 't', steps: [...first, { ...mail, args: {}, requires: first.map(({ id }) => id) }] },
    ];
    const { run, again } = await recorded({ templates: template() });
    await run('one', { agent: 'a', template: 't' });
    for (const wait of [{ question: 'Sure?' }, { event: 'cleared' }])
      expect((await again({ templates: template({ id: 'first', wait }) })).totals).toMatchObject({
        incomplete: 1,
        gone: 0,
      });
    expect((await again({ templates: template({ id: 'first', wait: '30 days' }) })).tasks).toEqual([]);
  });
}
