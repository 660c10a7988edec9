// The guides to checking agents, and to running them in production.
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { context, propagation, trace } from '@opentelemetry/api';
import { expect, onTestFinished, vi } from 'vitest';
import { parse } from 'yaml';
import { defineAgent } from 'ynuo';
import { createClient } from 'ynuo/client';
import { serveBank } from '../../examples/payables/bank.js';
import payables from '../../examples/payables/ynuo.config.js';
import tutorial from '../../examples/tutorial/ynuo.config.js';
import { chain, eventually, nextWait } from '../support/harness.js';
import { listenOnLoopback } from '../support/loopback.js';
import { root, runCommand } from '../support/manual.js';
import { hasPostgres, usePostgres } from '../support/postgres.js';
import { findProgram } from '../support/programs.js';
import { writeSpy } from '../support/tools.js';
import { pathsOf, startReceiver } from '../tracing/otlp-receiver.js';
import { guideTest, useOwnServer } from './guide.js';

const server = useOwnServer();
const postgres = usePostgres();
const promtool = findProgram('promtool');

const invoice = (mail) => ({ template: 'pay_invoice', inputs: { mail } });

async function openBank() {
  const bank = await serveBank();
  onTestFinished(bank.close);
  vi.stubEnv('BANK_URL', bank.url);
  return bank;
}

guideTest('payments.md', 'each company pays an order once, and a large one with two approvers', async (guide) => {
  const example = readFileSync(join(root, 'examples/payables/ynuo.config.ts'), 'utf8');
  expect(guide.take('defineAgent')).toBe(example.replace(/^ {2}templates: .*(?=^\}\);)/ms, ''));
  expect(parse(guide.take('pay.yaml')).steps).toEqual(payables.templates[0].steps);
  const bank = await openBank();
  const { once } = (await guide.run('context.company', { before: 'export default {', after: '};' })).default;
  const tools = payables.tools.map((tool) => (tool.once ? { ...tool, once } : tool));
  const { ynuo } = await guide.serve({ ...payables, tools });
  for (const company of ['north', 'north', 'south'])
    await (await ynuo.start({ ...invoice('ordinary'), context: { company } })).result();
  expect(bank.payments.size).toBe(2);

  const task = await ynuo.start({ ...invoice('large'), context: { company: 'north' }, principal: { id: 'eve' } });
  const wait = await nextWait(task);
  await guide.run('task.approve', { given: { task, wait } });
  await expect(task.approve(wait.id, { by: 'eve', permissions: ['finance'] })).rejects.toMatchObject({
    code: 'wrong_approver',
  });
  await task.approve(wait.id, { by: 'bob', permissions: ['finance'] });
  expect([(await task.result()).status, bank.payments.size]).toEqual(['done', 3]);
});

guideTest(
  'incidents.md',
  'the halt holds a payment until it is lifted, and the commands show the one before',
  async (guide) => {
    guide.copyExample('payables');
    const bank = await openBank();
    const { ynuo } = await guide.serve(payables);
    const { taskId, effects } = await (await ynuo.start(invoice('ordinary'))).result();
    const [{ requestId }] = effects;

    const [halted] = await guide.shell('ynuo halt');
    const held = await ynuo.start(invoice('large'));
    await eventually(async () => JSON.stringify(await held.status()).includes('Wrong vendor paid'));
    const [audit, traced, shown, reserved] = await guide.shell('ynuo audit', { REQUEST_ID: requestId, TASK: taskId });
    expect(audit).toContain(requestId);
    expect(JSON.parse(traced)).toMatchObject({ requestId, request: { template: 'pay_invoice' } });
    expect(shown).toContain('payment-1');
    expect(reserved).toMatch(/daily.*48,?000/);
    await ynuo.lift(halted.match(/halt-\w+/)[0]);
    expect([(await nextWait(held)).tool, bank.payments.size]).toEqual(['pay_order', 1]);
  },
  { server },
);

guideTest(
  'audit.md',
  "a label finds a task's calls, and who rejected one",
  async (guide) => {
    await guide.model([{ json: { code: ['pay_order({cents: 700})'] } }]);
    const input = { type: 'object', properties: { cents: { type: 'number' } } };
    const agent = defineAgent({ name: 'payables', tools: [writeSpy('pay_order', { input, approval: true })] });
    const { ynuo } = await guide.serve(agent, { taskQueue: 'ynuo' });
    const [started] = await guide.shell('ynuo start');
    const task = ynuo.task(started.match(/task-\w+/)[0]);
    await task.reject((await nextWait(task)).id, { by: 'ann', reason: 'Not delivered' });
    await task.abort();
    await task.result();

    expect((await guide.run('ynuo.audit(')).logged).toMatch(/^\S+Z pay_order \{ cents: 700 \} Not delivered$/);
    const [lines] = await guide.shell('ynuo audit');
    expect(lines).toMatch(/"type":"rejected".*"by":"ann"/);
  },
  { server },
);

guideTest(
  'rehearsal.md',
  'a dry run pays nothing, and a replay finds that a real payment would now need approval',
  async (guide) => {
    let payments = 0;
    const bank = await listenOnLoopback(createServer((_, response) => response.end(`{"transfer":"t-${++payments}"}`)));
    const code = ["pay({iban: 'DE02', cents: 700})"];
    await guide.model(({ schemaName }) => (schemaName === 'plan' ? { json: { code } } : 'It is paid.'));
    const { pay } = await guide.run('simulate:', { replace: { 'https://bank.example': bank.origin } });
    const config = `import { pay } from './block-1.js';
      export default { name: 'payables', tools: [{ ...pay, approval: true }] };`;
    guide.write('ynuo.config.ts', config);
    const { ynuo } = await guide.serve(defineAgent({ name: 'payables', tools: [pay] }));
    expect([...(await guide.shell('--dry-run')), payments]).toEqual([expect.stringMatching(/planned.*approval/is), 0]);

    await (await ynuo.start({ goal: 'Pay invoice 1042' })).result();
    await expect(guide.shell('ynuo replay')).rejects.toThrow(/ended with 1.*1 different.*changed pay/s);
    expect([readFileSync(join(guide.folder, 'differences.html'), 'utf8'), payments]).toEqual([
      expect.stringContaining('DE02'),
      1,
    ]);
  },
  { server },
);

guideTest('evaluation.md', "the case passes, and a model's recorded replies pass without it", async (guide) => {
  guide.copyExample('tutorial');
  guide.save('# cases.yaml');
  expect((await guide.shell('--runs 1'))[0]).toMatch(/refund through a rate limit.*100%/);

  const [{ plan, faults, ...rest }] = guide.data('# cases.yaml');
  guide.write('cases.yaml', JSON.stringify([{ ...rest, goal: 'Refund 250 of order 1042' }]));
  const code = [`refund_order(${JSON.stringify(plan.steps[0].args)})`];
  const model = await guide.model(({ schemaName }) => (schemaName === 'plan' ? { json: { code } } : 'Refunded.'));
  for (const report of await guide.shell('--baseline', { '--runs 5': '--runs 1' })) expect(report).toContain('100%');
  expect(model.requests.filter(({ schemaName }) => schemaName === 'plan')).toHaveLength(1);
});

guideTest(
  'observability.md',
  "a task's decisions and spans arrive, and Prometheus takes the alert rules",
  async (guide) => {
    const receiver = await startReceiver();
    vi.stubEnv('OTEL_EXPORTER_OTLP_ENDPOINT', receiver.url);
    onTestFinished(() => {
      for (const api of [trace, context, propagation]) api.disable();
      receiver.close();
    });
    const { provider } = await guide.run('tracing.ts');
    const code = ["get_order({orderId: '1042'})"];
    await guide.model([{ json: { code } }, 'It came to 250.']);
    const { ynuo } = await guide.serve(tutorial);
    const task = await ynuo.start({ goal: 'What did order 1042 cost?' });
    const { logged } = await guide.run('task.events', { given: { task, lastSeen: 0 } });
    expect(logged).toMatch(/planner plan.*finalizer write_answer/s);
    await task.result();
    await provider.shutdown();
    expect(pathsOf(receiver.traceOf(task.id))).toEqual(
      expect.arrayContaining(['invoke_agent support > execute_tool get_order', 'invoke_agent support > task support']),
    );

    const refund = { id: 'refund', tool: 'refund_order', args: { orderId: '1042', amount: 250 } };
    await nextWait(await ynuo.start({ id: 'ticket-1', goal: 'Refund order 1042', plan: chain(refund) }));
    const [overview, step] = await guide.shell('ynuo show');
    expect([overview, step]).toEqual([expect.stringContaining('approve ticket-1'), expect.stringContaining('250')]);
    expect(readFileSync(join(guide.folder, 'report.html'), 'utf8')).toContain('Refund order 1042');

    mkdirSync(join(guide.folder, 'node_modules/ynuo'), { recursive: true });
    symlinkSync(join(root, 'prometheus'), join(guide.folder, 'node_modules/ynuo/prometheus'));
    const checked = await runCommand(`${promtool} check config ${guide.save('prometheus.yml')}`, guide.folder);
    expect(checked).toMatch(/SUCCESS: [1-9]\d* rules found/);
  },
  { server, skip: !promtool },
);

guideTest(
  'deployment.md',
  'the worker keeps its tasks in Postgres, and a dry prune leaves them there',
  async (guide) => {
    const databaseUrl = await postgres.createDatabase();
    vi.stubEnv('YNUO_HOME', guide.folder);
    const { worker } = await guide.run('createWorker', {
      replace: {
        'temporal.internal:7233': server.address,
        'postgres://ynuo@db.internal:5432/ynuo': databaseUrl,
        'await worker.run();': 'void worker.run();\nexport { worker };',
      },
    });
    onTestFinished(() => worker.shutdown());
    vi.stubEnv('YNUO_DATABASE_URL', databaseUrl);
    const ynuo = await createClient();
    onTestFinished(ynuo.close);
    const task = await ynuo.start({ plan: chain({ id: 'greeting', value: 'Hello' }) });
    expect((await task.result()).output).toBe('Hello');
    expect((await guide.shell('ynuo prune', { '30d': '1ms' }))[0]).toMatch(/would .*1 task/i);
    expect((await ynuo.usage()).tasks).toBe(1);
  },
  { server, skip: !hasPostgres },
);
