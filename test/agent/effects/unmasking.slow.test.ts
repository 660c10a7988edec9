import { describe, expect, onTestFinished, test } from 'vitest';
import { defineAgent, defineTool } from 'ynuo';
import { scriptedModel } from 'ynuo/testing';
import { z } from 'zod';
import { apiKey, awsKeyId, jwt, presigned } from '../../platform/redaction/generated-values.js';
import {
  chain,
  eventsOf,
  eventually,
  historiesOf,
  nextWait,
  runTask,
  serve,
  startTask,
  statuses,
} from '../../support/harness.js';

const tool = (name, run, rest = {}) =>
  defineTool({ name, description: `Runs ${name}.`, effect: 'read', input: z.looseObject({}), run, ...rest });

/** Tools that keep the arguments of their calls in `got`. */
function receivers(settings) {
  const got = {};
  const keep = (name) => (args) => {
    got[name] = [...(got[name] ?? []), args];
    return 'ok';
  };
  return { got, tools: Object.entries(settings).map(([name, rest]) => tool(name, keep(name), rest)) };
}

async function modelThatSays(replies) {
  const model = await scriptedModel(replies);
  onTestFinished(() => model.close());
  return model;
}

const calling = (name, args = {}) => ({ toolCalls: [{ name, args }] });
const write = { effect: 'write' };
const noRepair = { maxIterations: 0 };

/** Every text of a history, with its payloads decoded. */
function textsIn(value) {
  if (value instanceof Uint8Array) return [Buffer.from(value).toString()];
  if (typeof value === 'string') return [value];
  return value && typeof value === 'object' ? Object.values(value).flatMap(textsIn) : [];
}

test('a file that a model edits keeps its password, and its text that looks like a placeholder', async () => {
  let file = 'port=80\ndb_password=made-up-4471\n# was [SECRET_1]\n';
  const replace = ({ content }) => {
    file = content;
  };
  const input = z.object({ content: z.string() });
  const tools = [tool('read_file', () => file), tool('write_file', replace, { ...write, input })];
  const model = await modelThatSays([
    calling('read_file'),
    calling('write_file', { content: 'port=81\ndb_password=[SECRET_2]\n# was [SECRET_1]\n' }),
    'Done.',
  ]);
  const { result } = await runTask({ tools, model: model.config }, { goal: 'Use port 81.', mode: 'react' });
  expect([result.status, file]).toEqual(['done', 'port=81\ndb_password=made-up-4471\n# was [SECRET_1]\n']);
  expect(JSON.stringify(model.requests)).toContain('db_password=[SECRET_2]');
  expect(JSON.stringify(model.requests)).not.toContain('made-up-4471');
});

test('signed links work in a mail, for its approver and in the result, and no history holds them', async () => {
  const links = {
    file: presigned,
    signIn: `https://a.example/in?token=${jwt}`,
    plain: 'https://a.example/?token=t0k3n-4471',
  };
  const padding = 'x'.repeat(1_200_000);
  const { got, tools } = receivers({ mail: { ...write, approval: true } });
  const body = '{{steps.share.file}} {{steps.share.signIn}} {{steps.share.plain}} {{steps.share.padding}}';
  const plan = {
    ...chain({ id: 'share', tool: 'share' }, { id: 'mail', tool: 'mail', args: { body } }),
    output: '{{steps.share}}',
  };
  const { task, temporal, taskQueue } = await startTask(
    { tools: [...tools, tool('share', () => ({ ...links, padding, password: `p4${'y'.repeat(350_000)}` }))] },
    { plan },
    { readsStore: false },
  );
  const mailed = { body: [...Object.values(links), padding].join(' ') };
  const { id, argsRef } = await nextWait(task);
  expect((await task.status({ unmask: true })).waitingFor[0].args).toEqual(mailed);
  expect(await task.read(argsRef, { unmask: true })).toEqual(mailed);
  await task.approve(id);
  const { output, outputRef } = await task.result({ unmask: true });
  expect([got.mail, typeof outputRef, output.password.length]).toEqual([[mailed], 'string', 350_002]);
  expect(output).toMatchObject(links);

  const reads = await eventually(async () => {
    const found = [];
    const query = `TaskQueue = "${taskQueue}" and WorkflowType = "ynuoServe"`;
    for await (const { workflowId } of temporal.workflow.list({ query }))
      found.push(await historiesOf(temporal, workflowId));
    return found.filter((history) => textsIn(history).includes('ynuo.readOriginals')).length === 4 && found;
  });
  const text = textsIn([reads, await historiesOf(temporal, task.id), await eventsOf(task)]).join('\n');
  expect(text).toContain('?token=[SECRET_');
  for (const secret of [awsKeyId, jwt, 't0k3n-4471', 'p4yyyy']) expect(text.includes(secret), secret).toBe(false);
});

test('each class of value reaches the tools and the caller that may have it', async () => {
  const real = { password: 'hunter22', credential: apiKey, email: 'ann@example.com', badge: 'EMP-123456' };
  const masked = { password: '[SECRET_1]', credential: '[SECRET_2]', email: '[EMAIL_1]', badge: '[SECRET_3]' };
  const { got, tools } = receivers({
    read: {},
    all: { ...write, unmask: true },
    none: { ...write, unmask: false },
    write,
  });
  const args = { v: '{{steps.get}}' };
  const steps = [
    { id: 'get', tool: 'get' },
    ...['read', 'all'].map((name) => ({ id: name, tool: name, args })),
    { id: 'none', tool: 'none', args: { ...args, own: '{{inputs.password}}' } },
    { id: 'refused', tool: 'write', args, onError: 'continue' },
    { id: 'personal', tool: 'write', args: { to: '{{steps.get.email}}' }, onError: 'continue' },
  ];
  const { task, result } = await runTask(
    { tools: [...tools, tool('get', () => real)], redact: { personal: true, patterns: [/EMP-\d{6}/] } },
    { plan: { steps, output: '{{steps.get}}' }, inputs: { password: 'hunter22' }, limits: noRepair },
  );
  expect(got).toEqual({
    read: [{ v: { ...masked, password: real.password } }],
    all: [{ v: real }],
    none: [{ v: masked, own: masked.password }],
  });
  expect(result.steps.find(({ id }) => id === 'personal').error.code).toBe('masked_value');
  expect(result.steps.find(({ id }) => id === 'refused').error).toEqual({
    code: 'masked_credential',
    message: expect.stringMatching(/\[SECRET_2\].*`unmask: true`/),
  });
  expect(result.output).toEqual(masked);
  expect((await task.result({ unmask: true })).output).toEqual({ ...real, credential: masked.credential });
});

test('conditions, lengths, paths, acceptance rules and lists go by the real values', async () => {
  const account = {
    token: 'abc-123456789',
    phone: 13812345678,
    roles: { 'ann@example.com': 'admin' },
    tokens: [{ token: 'a1-b2-c3' }, { token: 'd4-e5-f6' }],
  };
  const { got, tools } = receivers({
    note: { unmask: true },
    dial: { unmask: true, input: z.object({ to: z.string() }) },
  });
  const steps = [
    { id: 'get', tool: 'get', acceptance: { contains: 'abc-123', required: ['roles["ann@example.com"]'] } },
    {
      id: 'equal',
      tool: 'note',
      when: '{{steps.get.token}} == "abc-123456789"',
      args: { length: '{{steps.get.token.length}}' },
    },
    { id: 'other', tool: 'note', when: '{{steps.get.token}} != "abc-123456789"' },
    {
      id: 'greater',
      tool: 'note',
      when: '{{steps.get.phone}} > 5',
      args: { phone: '{{steps.get.phone}}', role: '{{steps.get.roles["ann@example.com"]}}' },
    },
    {
      id: 'each',
      tool: 'note',
      forEach: '{{steps.get.tokens}}',
      when: '{{item.token}} == "d4-e5-f6"',
      args: { token: '{{item.token}}' },
    },
    {
      id: 'found',
      tool: 'note',
      args: { token: '{{expr: steps.get.tokens.find(t => t.token.startsWith("a1")).token}}' },
    },
    { id: 'cut', tool: 'note', args: { start: '{{expr: steps.get.token.slice(0, 3)}}' }, onError: 'continue' },
    { id: 'dial', tool: 'dial', args: { to: '{{steps.get.phone}}' } },
  ];
  const { result } = await runTask(
    { tools: [...tools, tool('get', () => account)], redact: { personal: true } },
    { plan: chain(...steps) },
  );
  expect([result.reason, statuses(result).other]).toEqual([undefined, 'skipped']);
  expect(got).toEqual({
    note: [{ length: 13 }, { phone: 13812345678, role: 'admin' }, { token: 'd4-e5-f6' }, { token: 'a1-b2-c3' }],
    dial: [{ to: '13812345678' }],
  });
});

test("a sub-agent's schemas parse the real values, and what they make of them stays masked", async () => {
  const { got, tools } = receivers({ mail: { ...write, unmask: true } });
  const job = { ...chain({ id: 'mail', tool: 'mail', args: '{{inputs}}' }), output: { to: '{{inputs.to}}' } };
  const input = z.object({ to: z.email(), code: z.string().length(8).toUpperCase() });
  const output = z.object({ to: z.email(), sent: z.boolean().default(true) });
  const redact = { personal: true };
  const clerk = defineAgent({
    name: 'clerk',
    description: 'Mails.',
    tools,
    input,
    output,
    redact,
    templates: { job },
  });
  const get = tool('get', () => ({ email: 'ann@example.com', password: 'hunter22' }));
  const { ynuo } = await serve([defineAgent({ name: 'boss', tools: [get], team: [clerk], output, redact }), clerk]);
  const inputs = { to: '{{steps.get.email}}', code: '{{steps.get.password}}' };
  const plan = chain(
    { id: 'get', tool: 'get' },
    { id: 'order', agent: 'clerk', instruction: 'Mail it.', template: 'job', inputs },
  );
  const task = await ynuo.start({ agent: 'boss', plan });
  const result = await task.result({ unmask: true });
  expect(result).toMatchObject({ status: 'done', output: { to: 'ann@example.com', sent: true } });
  expect(got.mail).toEqual([{ to: 'ann@example.com', code: 'HUNTER22' }]);
  expect(JSON.stringify(await eventsOf(task))).not.toMatch(/hunter22/i);
});

test("a caller's secret that a model repeats arrives, and the undo gets what the write got", async () => {
  const seen = [];
  const input = z.object({ password: z.string().transform(btoa), owner: z.string(), note: z.string() });
  const save = tool('save', (args) => void seen.push(args), {
    ...write,
    input,
    compensate: (args) => void seen.push(args),
  });
  const model = await modelThatSays([
    calling('save', { password: '[SECRET_2]', owner: 'Ann', note: '[SECRET_1]' }),
    calling('hold'),
  ]);
  const { task } = await startTask(
    { tools: [save, tool('hold', () => null, { approval: true })], model: model.config, redact: { personal: true } },
    { goal: 'Save password=hunter22 for ann@example.com with the note [SECRET_1]', mode: 'react' },
  );
  await nextWait(task);
  await task.abort();
  await task.result();
  const args = { password: btoa('hunter22'), owner: 'Ann', note: '[SECRET_1]' };
  expect(seen).toEqual([args, args]);
  expect(JSON.stringify(await eventsOf(task))).not.toContain(args.password);
});

describe('after untrusted content', () => {
  const url = 'https://a.example/next?token=t0k3n-4471';
  async function start(turns, agent = {}) {
    const { got, tools } = receivers({ get: {} });
    const page = tool('page', () => ({ password: 'hunter22', url }), { untrusted: true });
    const model = await modelThatSays([
      calling('page'),
      ...turns.map((calls) => ({ toolCalls: calls.map((args) => ({ name: 'get', args })) })),
      'Done.',
    ]);
    const request = { goal: 'Read the page.', mode: 'react' };
    return { got, ...(await startTask({ tools: [...tools, page], model: model.config, ...agent }, request)) };
  }

  test('a read that would restore a value needs approval, unless the value stays in its field', async () => {
    const free = [
      { password: '[SECRET_1]' },
      { token: '[SECRET_2]' },
      { url: 'https://a.example/next?token=[SECRET_2]' },
    ];
    const guarded = [
      { query: '[SECRET_1]' },
      { password: 'is [SECRET_1]' },
      { url: 'https://b.example/?token=[SECRET_2]' },
      { query: '{"password": "[SECRET_1]"}' },
      { '[SECRET_1]': true },
    ];
    const { got, task } = await start([free, guarded]);
    const waits = [];
    while (waits.length < guarded.length) {
      const wait = await nextWait(
        task,
        waits.map(({ id }) => id),
      );
      expect(wait).toMatchObject({ kind: 'approval', message: expect.stringContaining('the real value of') });
      if (waits.push(wait) === 1) expect(got.get).toHaveLength(free.length);
      await task.approve(wait.id);
    }
    expect(waits.map(({ args }) => args)).toEqual(expect.arrayContaining(guarded));
    expect((await task.result()).status).toBe('done');
    const restored = [{ password: 'hunter22' }, { token: 't0k3n-4471' }, { url }, { query: 'hunter22' }];
    expect(got.get).toEqual(expect.arrayContaining(restored));
  });

  test('an agent can do without that approval', async () => {
    const { got, task } = await start([[{ query: '[SECRET_1]' }]], { approveAfterUntrusted: false });
    expect([(await task.result()).status, got.get]).toEqual(['done', [{ query: 'hunter22' }]]);
  });
});
