import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scriptedModel } from 'ynuo/testing';
import { claude, signature } from '../platform/model/providers.js';
import { temporalAddress } from '../support/temporal-address.js';

vi.setConfig({ testTimeout: 300_000 });
const main = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

function project(cases) {
  const folder = mkdtempSync(join(tmpdir(), 'ynuo-project-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  cpSync(new URL('project', import.meta.url), folder, { recursive: true });
  writeFileSync(join(folder, 'cases.jsonl'), cases.map((each) => JSON.stringify(each)).join('\n'));
  const run = (options, settings = {}, onStart = () => {}) =>
    new Promise((resolve) => {
      const env = { ...process.env, TEMPORAL_ADDRESS: temporalAddress(), ...settings };
      const args = [main, 'eval', 'cases.jsonl', ...options.split(' ')];
      const child = execFile(process.execPath, args, { cwd: folder, env }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr }),
      );
      onStart(child);
    });
  const read = (name) => (existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8') : undefined);
  return { run, read, files: () => readdirSync(folder).sort() };
}

async function modelOf(script) {
  const model = await scriptedModel(script);
  onTestFinished(model.close);
  return model;
}

const price = { name: 'price', goal: 'What does it cost?', mode: 'react', expect: { result: { contains: '39' } } };

/** Finds the page, reads it and answers. */
const shopper =
  ({ detour = false, aside = '' } = {}) =>
  ({ text }) => {
    const [url] = text.match(/http:\/\/127[^"]+/) ?? [];
    if (!url) return { toolCalls: [{ name: 'find_page' }, ...(detour ? [{ name: 'weather' }] : [])] };
    const [cost] = text.match(/\d+ EUR/) ?? [];
    return cost ? `${cost}${aside}` : { toolCalls: [{ name: 'read_page', args: { url } }] };
  };

test('a recording holds no secret, replays with the model gone, and names what has changed since', async () => {
  const { run, read } = project([price]);
  const model = await modelOf(shopper({ aside: ', by key-of-the-model and hush-hush-value' }));
  const live = await run('--runs 1 --record tape.json --json', {
    MODEL_URL: model.url,
    SHOP_SECRET: 'hush-hush-value',
  });
  expect(live.stderr).toContain('[####################] 1/1, 0 failed');
  const recorded = JSON.parse(live.stdout);
  expect(recorded.model).toEqual({ source: 'live', names: ['scripted'] });
  expect(recorded.overall).toMatchObject({ passed: 1, efficiency: 1, drift: 0 });
  expect(read('tape.json')).toContain('39 EUR');
  expect(read('tape.json')).not.toMatch(/key-of-the-model|hush-hush|127\.0\.0\.1/);
  await model.close();

  const [replayed, changed, tooMany] = await Promise.all([
    run('--replay tape.json'),
    run('--replay tape.json', { PRICE: '40' }),
    run('--replay tape.json --runs 2'),
  ]);
  expect(replayed).toMatchObject({ code: 0, stdout: expect.stringMatching(/Model: replayed \(scripted, recorded \d/) });
  const tokens = recorded.overall.inputTokens + recorded.overall.outputTokens;
  expect(replayed.stdout).toMatch(new RegExp(`Overall +1/1 +100% +21%–100% +100% +100% +0% +${tokens} `));
  expect(changed).toMatchObject({ code: 2, stdout: '' });
  expect(changed.stderr).toMatch(/"price", run 1: the recording has no reply .* shop\/executor.*\(tool\).*40 EUR/);
  expect(tooMany).toMatchObject({ code: 2, stderr: expect.stringContaining('the recording has 1') });
});

test('an AI SDK model is recorded without its signatures, and replays at the same cost', async () => {
  const { run, read } = project([price]);
  const replies = [{ thinking: 'The weather first.', calls: [{ name: 'weather', args: {} }] }, '39 EUR'];
  const server = await claude((_, index) => replies[index]);
  const MODEL_MODULE = fileURLToPath(new URL('claude-model.ts', import.meta.url));
  const live = await run('--runs 1 --record tape.json --json', { MODEL_MODULE, MODEL_URL: server.config.baseURL });
  const replayed = await run('--replay tape.json --json');
  for (const { stdout } of [live, replayed])
    expect(JSON.parse(stdout).overall).toMatchObject({
      passed: 1,
      inputTokens: 7_000,
      cost: expect.closeTo(0.0054, 9),
    });
  expect([server.requests.length, server.refused]).toEqual([2, []]);
  expect(read('tape.json')).not.toContain(signature);
});

test('a run that still passes, but with a needless call, is a regression that leaves the baseline alone', async () => {
  const { run, read } = project([price]);
  const [direct, wandering] = await Promise.all([modelOf(shopper()), modelOf(shopper({ detour: true }))]);
  expect((await run('--runs 1 --save-baseline base.json', { MODEL_URL: direct.url })).code).toBe(0);
  const saved = read('base.json');
  const { code, stdout } = await run('--runs 1 --baseline base.json --save-baseline base.json', {
    MODEL_URL: wandering.url,
  });
  expect(stdout).toMatch(/Overall +1\/1/);
  expect(stdout).toContain('"price": efficiency fell from 100% to 67%.');
  expect(stdout).not.toContain('completion fell');
  expect(code).toBe(1);
  expect(read('base.json')).toBe(saved);
});

const pay = { id: 'pay', tool: 'pay', args: { amount: 5 } };
const undone = {
  plan: { steps: [pay, { id: 'then', tool: 'weather', requires: ['pay'] }] },
  faults: [{ tool: 'weather', kind: 'permanent' }],
  expect: { status: 'failed', effects: [{ tool: 'pay', status: 'undone' }] },
};

test('no write or undo is real unless the command names its tool, in a team member with a queue too', async () => {
  const stubs = { pay: { id: 'stub' } };
  const { run, read, files } = project([
    { name: 'unstubbed', ...undone },
    { name: 'stubbed', ...undone, stubs },
    {
      name: 'member',
      plan: { steps: [{ id: 'order', agent: 'clerk', instruction: 'Pay.', template: 'pay' }] },
      stubs,
      expect: { result: { equals: { id: 'stub' } }, effects: [{ tool: 'pay', args: { amount: 7 } }] },
    },
    { name: 'unanswered', plan: { steps: [{ id: 'ask', wait: { question: 'Which \x1b[31mone?' } }] } },
  ]);
  // Nothing listens there, so a run that used this database would fail.
  const safe = await run('--runs 1 --parallel 2 --json', { YNUO_DATABASE_URL: 'postgres:///none?host=/nonexistent' });
  const { cases, model } = JSON.parse(safe.stdout);
  expect(cases.map(({ runs }) => runs[0].problems)).toEqual([
    [expect.stringContaining('tried the write pay, which was not made')],
    [],
    [],
    [expect.stringContaining('no "answers" left')],
  ]);
  expect([safe.code, model.source]).toEqual([1, 'none']);
  expect(files()).toEqual(['cases.jsonl', 'ynuo.config.ts']);

  const real = await run('--runs 1 --real-writes pay --case unstubbed --case stubbed');
  expect(real.code).toBe(0);
  expect(read('calls.log')).toBe('pay 5\nundo 5\n');
});

test('each run starts afresh: its faults count from one, and it has learned nothing from the last', async () => {
  const faults = [{ tool: 'weather', kind: 'result', result: 'Hail', nth: 1 }];
  const { run } = project([{ name: 'sky', goal: 'Tell the weather', faults, expect: { result: { equals: 'Hail' } } }]);
  const plan = { code: ['sky = weather({})'] };
  const model = await modelOf(({ schemaName, text }) =>
    schemaName ? { json: plan } : text.includes('Hail') ? 'Hail' : 'Sunny',
  );
  const { stdout } = await run('--runs 3 --json', { MODEL_URL: model.url });
  expect(JSON.parse(stdout).overall.passK).toEqual([1, 1, 1]);
  const plannings = model.requests
    .filter(({ schemaName }) => schemaName)
    .map(({ text }) => text.replace(/It is now .*/, ''));
  expect(plannings).toEqual(Array(3).fill(plannings[0]));
});

test('a model that never answers is an error, and no pass for a case that expects failure', async () => {
  const { run, read } = project([{ ...price, expect: { status: 'failed' } }]);
  const model = await modelOf(() => ({ status: 401 }));
  const refused = await run('--save-baseline base.json', { MODEL_URL: model.url });
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(/No model has answered.*API key/) });
  expect(read('base.json')).toBeUndefined();
});

test('a case approves for as many people as a rule needs, and each run has keys and caps of its own', async () => {
  const plan = { steps: [{ id: 'wire', tool: 'wire' }] };
  const asking = { agent: 'clerk', principal: { id: 'approver 1' }, plan, approvals: { wire: true } };
  const { run, read, files } = project([{ name: 'wire', ...asking, expect: { asked: 1 } }]);
  const { stdout, stderr } = await run('--runs 2 --real-writes wire --json', { WITH_WIRE: '1' });
  expect(JSON.parse(stdout || '{}').overall, stderr).toMatchObject({ passed: 2 });
  expect(read('calls.log')).toBe('wire\nwire\n');
  expect(files()).not.toContain('.ynuo');
});

test('bad cases and options end with status 2 before anything runs', async () => {
  const bad = project([price, { name: 'typo', goal: 'Pay', expect: { notCalled: ['pai'] } }]);
  const good = project([price]);
  const ends = await Promise.all([
    bad.run('--json'),
    good.run('--json'),
    good.run('--record cases.jsonl', { MODEL_URL: (await modelOf([])).url }),
  ]);
  expect(ends.map(({ code, stdout }) => [code, stdout])).toEqual(Array(3).fill([2, '']));
  expect(ends[0].stderr).toContain('cases.jsonl, line 2: The case "typo" names the unknown tool "pai"');
  expect(ends[1].stderr).toContain('There is no model');
  expect(ends[2].stderr).toContain('cases.jsonl is not a recording');
});

test('Ctrl-C keeps the replies of the cases that ended, saves no baseline, and says so', async () => {
  const { run, read } = project(['first', 'second'].map((name) => ({ name, goal: `The ${name}`, mode: 'direct' })));
  let command = null;
  const model = await modelOf(({ text }) =>
    text.includes('The first') ? 'One.' : new Promise(() => command.kill('SIGINT')),
  );
  const options = '--runs 1 --record new/tape.json --save-baseline base.json';
  const stopped = await run(options, { MODEL_URL: model.url }, (child) => {
    command = child;
  });
  expect(stopped).toMatchObject({ code: 130, stderr: expect.stringMatching(/no new baseline. new.tape.json has/) });
  expect(JSON.parse(read('new/tape.json')).cases.map(({ name }) => name)).toEqual(['first']);
  expect(read('base.json')).toBeUndefined();
});
