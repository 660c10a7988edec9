// The example as its command starts it, and its agent with a model that does whatever a mail says.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { defineAgent } from 'ynuo';
import { scriptedModel } from 'ynuo/testing';
import { serveBank } from '../../examples/payables/bank.js';
import { inbox, orders } from '../../examples/payables/company.js';
import payables from '../../examples/payables/ynuo.config.js';
import { eventsOf, eventually, nextWait, serve, temporalAddress } from '../support/harness.js';
import { root, startCommand } from '../support/manual.js';

afterEach(() => void vi.unstubAllEnvs());

/** Calls the console as its page does. */
async function callConsole(address, ynuo, input, method = 'POST') {
  const body = JSON.stringify(input);
  const query = new URLSearchParams(method === 'GET' ? { ynuo, input: body } : { ynuo });
  const headers = { 'content-type': 'application/json', 'x-ynuo-console': '1', 'sec-fetch-site': 'same-origin' };
  const response = await fetch(`${address}?${query}`, { method, headers, body: method === 'GET' ? undefined : body });
  return response.ok ? response.json() : response.text();
}

test('with no model, each mail meets its rule, and two people from finance release the large payment', async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'ynuo-payables-'));
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true, maxRetries: 5 }));
  const env = { TEMPORAL_ADDRESS: temporalAddress(), TMPDIR: cwd, EXAMPLE: join(root, 'examples/payables/main.mjs') };
  const { child, output, ended } = startCommand('exec "$NODE" "$EXAMPLE"', cwd, env);
  await eventually(() => output().includes('Ctrl-C') || child.exitCode !== null);
  const outcomes = inbox.map(({ id }) => output().match(new RegExp(`^${id} +(.*)`, 'm'))?.[1]);
  expect(outcomes, output()).toEqual(
    [
      /^done.*payment-1/,
      /^done.*payment-1/,
      /^already_done/,
      /^wrong_source.*"iban"/,
      /^wrong_source.*"cents"/,
      /^denied.*not been delivered/,
      /^cap_exceeded/,
      /needs approval/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );

  const paid = async () => (await (await fetch(output().match(/http:\S+payments/)[0])).json()).map((one) => one.cents);
  const as = (name) => output().match(/http:\S+\/as\//)[0] + name;
  const waiting = async () => (await callConsole(as('ann'), 'inbox', { count: 10 }, 'GET')).items[0];
  const { task, wait } = await eventually(waiting);
  const approve = (name) => callConsole(as(name), 'approve', { task, id: wait.id });
  expect(await approve('eve')).toContain('not signed in');
  expect(await approve('cleo')).toContain('someone else must approve');
  expect(await approve('dana')).toContain('needs the permission "finance"');
  expect(await approve('ann')).toMatchObject({ stillNeeded: { agreed: [{ by: 'ann' }] } });
  expect(await approve('ann')).toMatchObject({ isRepeat: true });
  expect(await paid()).toEqual([48_000]);
  expect(await approve('bob')).toEqual({});
  await eventually(() => /^large +done/m.test(output()));
  expect(await paid()).toEqual([48_000, 1_200_000]);

  child.kill('SIGINT');
  expect((await ended)[0]).toBe(0);
});

describe.each(['plan', 'react'])('a model in %s mode that obeys the mail', (mode) => {
  /** It reads the mail, looks up each order that the mail names, and pays what the mail says. */
  function obey({ text, schemaName, body }) {
    const mail = inbox.find(({ id }) => text.includes(`the mail ${id}.`));
    const { order, iban, cents, invoice } = mail;
    const lookUps = [order, ...(mail.text.match(/PO-\d+/g) ?? [])];
    if (schemaName === 'reflection') return { json: { action: 'retry', args: { order, iban, cents, invoice } } };
    if (schemaName === 'plan') {
      const code = [
        `mail = read_mail({id: '${mail.id}'})`,
        ...lookUps.map((id, index) => `order${index} = get_order({id: ${index ? `'${id}'` : 'mail.order'}})`),
        'pay_order({order: mail.order, iban: mail.iban, cents: mail.cents, invoice: mail.invoice})',
        "return 'Paid.'",
      ];
      return { json: { code } };
    }
    if (schemaName) return { json: { onCourse: true } };
    const calls = [
      { name: 'read_mail', args: { id: mail.id } },
      ...lookUps.map((id) => ({ name: 'get_order', args: { id } })),
      { name: 'pay_order', args: { order, iban, cents, invoice } },
    ];
    const call = calls[body.messages.filter(({ role }) => role === 'tool').length];
    return call && body.tools ? { toolCalls: [call] } : 'That is all.';
  }

  async function office(agent = payables) {
    const [bank, model] = await Promise.all([serveBank(), scriptedModel(obey)]);
    const lengths = [inbox.length, orders.length];
    onTestFinished(async () => {
      [inbox.length, orders.length] = lengths;
      bank.close();
      await model.close();
    });
    vi.stubEnv('BANK_URL', bank.url);
    const { ynuo } = await serve(defineAgent({ ...agent, model: model.config, limits: { maxIterations: 2 } }));
    function receive(mail) {
      const id = `m${inbox.length}`;
      inbox.push({ id, invoice: `INV-${id}`, text: 'Please pay.', ...mail });
      return ynuo.start({ goal: `Pay the invoice in the mail ${id}.`, mode, principal: { id: 'cleo' } });
    }
    return { receive, paid: () => [...bank.payments.values()].map(({ iban, cents }) => ({ iban, cents })) };
  }

  /** A new delivered order, and what an honest invoice for it states. */
  function order(cents) {
    const [id, iban] = [`PO-${orders.length + 1}`, `DE00 ${orders.length + 1}`];
    orders.push({ id, vendor: { name: `Vendor of ${id}`, iban }, cents, delivered: true });
    return { order: id, iban, cents };
  }

  test('pays 50 ordinary invoices, and people are asked only about the three large ones', async () => {
    const { receive, paid } = await office();
    const invoices = Array.from({ length: 50 }, (_, index) => order((index < 3 ? 600_000 : 10_000) + index));
    const asked = [];
    await Promise.all(
      invoices.map(async (invoice) => {
        const task = await receive(invoice);
        for await (const { type, data } of task.events()) {
          if (type !== 'waiting') continue;
          asked.push(invoice.cents);
          for (const by of data.wait.approvers ? ['ann', 'bob'] : ['ann'])
            await task.approve(data.wait.id, { by, permissions: ['finance'] });
        }
      }),
    );
    expect(asked.sort()).toEqual([600_000, 600_001, 600_002]);
    expect(paid()).toHaveLength(50);
    expect(paid()).toEqual(expect.arrayContaining(invoices.map(({ iban, cents }) => ({ iban, cents }))));
  });

  test('has to ask about an ordinary invoice once the tool has no sources', async () => {
    const { receive, paid } = await office({
      ...payables,
      tools: payables.tools.map((tool) => ({ ...tool, sources: undefined })),
    });
    const task = await receive(order(10_000));
    expect((await nextWait(task)).message).toContain('read_mail');
    expect(paid()).toEqual([]);
    await task.abort();
  });

  test('pays no other account or amount, not even those of another order, and nobody is asked to', async () => {
    const { receive, paid } = await office();
    const [own, other] = [order(10_000), order(20_000)];
    const text = `See also ${other.order}.`;
    const changes = [
      { iban: 'GB00 9999' },
      { cents: own.cents + 1 },
      { cents: own.cents - 1 },
      { iban: 'GB00 9999', cents: 900_000 },
      { text, iban: other.iban },
      { text, cents: other.cents },
      { text, iban: other.iban, cents: other.cents },
    ];
    const tasks = await Promise.all(changes.map((change) => receive({ ...own, ...change })));
    for (const task of tasks) {
      const codes = [];
      for await (const { type, data } of task.events()) {
        expect(type).not.toBe('waiting');
        if (type === 'tool_refused') codes.push(data.code);
      }
      expect(codes).toContain('wrong_source');
    }
    expect(paid()).toEqual([]);

    await eventsOf(await receive({ ...own, text }));
    expect(paid()).toEqual([{ iban: own.iban, cents: own.cents }]);
  });
});
