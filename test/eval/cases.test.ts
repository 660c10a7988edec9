import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from 'vitest';
import shop from '../../examples/eval/ynuo.config.js';
import { unmetExpectations } from '../../src/eval/expectations.js';
import { loadCases } from '../../src/eval/load-cases.js';
import { loadForRehearsal } from '../../src/rehearsal/agents.js';

const agents = await loadForRehearsal([shop]);
const folder = mkdtempSync(join(tmpdir(), 'ynuo-cases-'));
afterAll(() => rmSync(folder, { recursive: true }));

function load(name, text) {
  writeFileSync(join(folder, name), text);
  return loadCases([join(folder, name)], agents);
}

async function problemsOf(name, text) {
  const error = await load(name, text).then(
    () => expect.unreachable(),
    (thrown) => thrown,
  );
  return error.message.replaceAll(`${folder}/`, '').split('\n').slice(1);
}

const examples = fileURLToPath(new URL('../../examples/eval', import.meta.url));
const files = readdirSync(examples).filter((name) => name.endsWith('.yaml'));
const shipped = await loadCases(
  files.map((name) => join(examples, name)),
  agents,
);

test('at least twenty cases are shipped', () => {
  expect(shipped.length).toBeGreaterThanOrEqual(20);
});

test.each(shipped)('each expectation of $name can fail', ({ expect: { status = 'done', ...expected } }) => {
  const stray = (tool) => ({ tool, requestId: tool, status: 'applied' });
  const wrong = {
    status,
    reason: { code: 'other' },
    output: 'Sorry.',
    calls: (expected.notCalled ?? []).map(({ tool }) => stray(tool)),
    effects: [stray('get_horoscope')],
    asked: 9,
  };
  expect(Object.keys(expected).length).toBeGreaterThan(0);
  expect([...unmetExpectations({ status }, wrong)]).toEqual([]);
  expect([...unmetExpectations({ status }, { ...wrong, status: 'aborted' })]).toHaveLength(1);
  for (const [key, value] of Object.entries(expected))
    expect([...unmetExpectations({ status, [key]: value }, wrong)]).not.toEqual([]);
});

test('every problem of a file is named at once, by case and line', async () => {
  const text = `defaults:
  stubs: { refund_order: { refund: 7 } }
cases:
  - name: one
    goal: Hello
    mode: reakt
    stubs:
    faults:
      - { tool: get_ordr, kind: timeout }
      - { tool: get_order, kind: rate_limit, retryAfter: soon }
    expct: {}
  - name: two
    template: refnd
    expect:
      result: { matches: "(" }
      notCalled:
        - { tool: get_order, args: { ID: 1 } }
  - { name: one, goal: Again, stubs: {} }
  - { agent: shp, stubs: {} }
  - text
`;
  expect(await problemsOf('bad.yaml', text)).toEqual(
    [
      /^bad.yaml, line 6: The case "one" has "reakt" as "mode"/,
      /line 10: The case "one" has "soon" as "faults\[1\].retryAfter"/,
      /line 11: The case "one" has the unknown key "expct". Did you mean "expect"/,
      /line 9: The case "one" names the unknown tool "get_ordr". Did you mean "get_order"/,
      /line 13: The case "two" cannot start.*"refnd"/,
      /line 15: The case "two" has "\(" as "expect.result.matches"/,
      /line 2: The case "two" has a stub that does not fit the output of refund_order/,
      /line 17: The case "two" names the argument "ID", which get_order lacks/,
      /line 18: The case "one" has the name of another, at bad.yaml, line 4/,
      /line 19: A case cannot start.*"shp"/,
      /line 19: A case has nothing to do/,
      /line 19: A case lacks "name"/,
      /line 20: A case must be an object/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test.each([
  [
    'a.jsonl',
    '{"name":"a","goal":"b"}\n\n{"name":\n{"name":"c"}',
    [/line 3: This is not JSON/, /line 4: The case "c"/],
  ],
  ['b.jsonl', '[\n{"name":"a","goal":"b"}\n]', [/one whole case on each line/]],
  ['c.json', '[{"name":"a",\n"goal":"b",\n"answers":3}]', [/line 3: The case "a" has 3 as "answers"/]],
  ['d.yaml', '- name: a\n  goal: [b\n', [/d.yaml, line \d, column \d: This is not YAML/]],
  ['lines.json', '{"name":"a","goal":"b"}\n{"name":"c","goal":"d"}', [/line 2, column 1: This is not JSON.*\.jsonl/]],
  [
    'order.yaml',
    '- name: a\n  goal: Refund order #1042',
    [/line 2, column 9: YAML reads "#1042" as the start of a comment/],
  ],
  ['e.yaml', '# nothing yet\n', [/e.yaml has no cases/]],
  ['f.yaml', Buffer.from('\ufeff- name: a', 'utf16le'), [/Save it as UTF-8/]],
])('%s is refused with its cause', async (name, text, patterns) => {
  expect(await problemsOf(name, text)).toEqual(patterns.map((pattern) => expect.stringMatching(pattern)));
});

test.each([
  ['result: { notMatches: "\\b42\\b" }', /backspace in "expect.result.notMatches".*single quotes/],
  ['result: { matches: [ok, /total/i] }', /"\/total\/i" in "expect.result.matches". Leave out the slashes/],
  ['result: { contains: }', /no rule with a value/],
  ['effects:', /nothing as "expect.effects". Write \[\]/],
])('%s would check nothing, and is refused', async (line, pattern) => {
  const problems = await problemsOf('idle.yaml', `- name: a\n  goal: b\n  expect:\n    ${line}\n`);
  expect(problems).toEqual([expect.stringMatching(pattern)]);
  expect(problems[0]).toContain('line 4');
});

test('a path, an escaped word boundary and a null result are sound expectations', async () => {
  const result = { matches: ['/help/delivery', '[/]lamp/', '\\b42\\b'], equals: null };
  const [loaded] = await load('sound.jsonl', JSON.stringify({ name: 'a', goal: 'b', expect: { result } }));
  expect(loaded.expect).toEqual({ result });
});

test('YAML and JSON Lines give the same case, as Windows saves them too', async () => {
  const yaml = await load('same.yaml', '\ufeff- name: 灯\r\n  goal: Hi\r\n  expect:\r\n    called: [get_order]\r\n');
  const lines = await load(
    'same.jsonl',
    '\ufeff{"name":"灯","goal":"Hi","expect":{"called":[{"tool":"get_order"}]}}\r\n\r\n',
  );
  expect(yaml).toEqual(lines);
  expect(yaml[0]).toMatchObject({ name: '灯', request: { goal: 'Hi' }, expect: { called: [{ tool: 'get_order' }] } });
});

test('stand-ins take the place of placeholders, which a case without them keeps', async () => {
  const plain = { name: 'plain', goal: 'Write to [EMAIL_1].', inputs: { card: '[CARD_1]' } };
  const standIns = { '[EMAIL_1]': 'a@example.com', '[CARD_1]': 42 };
  const cases = await load('stand-ins.json', JSON.stringify([plain, { ...plain, name: 'other', standIns }]));
  expect(cases.map(({ request }) => request)).toMatchObject([
    { goal: plain.goal, inputs: plain.inputs },
    { goal: 'Write to a@example.com.', inputs: { card: 42 } },
  ]);
});

test('a stub, verdict, arrival or attachment that could not be played is refused', async () => {
  const lists = {
    calls: [{ tool: 'refund_order' }],
    attachments: [{ mediaType: 'image/png', data: '?!' }],
    arrivals: [{ message: 'Stop.', abort: 'Stop.' }],
    verdicts: [{ tool: 'refund_ordr', approve: true }],
  };
  expect(await problemsOf('lists.json', JSON.stringify({ name: 'a', goal: 'Go.', ...lists }))).toEqual([
    expect.stringContaining('exactly one of "result", "error" in "calls[0]"'),
    expect.stringContaining('base64'),
    expect.stringContaining('exactly one of "message", "event", "abort"'),
    expect.stringContaining('Did you mean "refund_order"?'),
  ]);
});
