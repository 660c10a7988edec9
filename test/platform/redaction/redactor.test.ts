import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, afterEach, describe, expect, test, vi } from 'vitest';
import { checkRedactionOptions } from '../../../src/platform/redaction/options.js';
import { createRedactor } from '../../../src/platform/redaction/redactor.js';
import { scrub } from '../../../src/platform/redaction/scrub.js';
import { openStore } from '../../../src/platform/store/store.js';

const home = mkdtempSync(join(tmpdir(), 'ynuo-redaction-'));
const store = await openStore(home);
const otherWorker = await openStore(home);
let roots = 0;
const redactor = (options = undefined) => createRedactor(store, `root-${roots++}`, options);

afterEach(() => vi.unstubAllEnvs());
afterAll(async () => {
  await store.close();
  await otherWorker.close();
  rmSync(home, { recursive: true });
});

// Put together here, so that no scanner takes this file for a leak.
const body = 'A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8';
const jwt = ['eyJhbGciOiJIUzI1NiJ9', 'eyJzdWIiOiIxIn0', body].join('.');
const pem = (edge) => `-----${edge} RSA PRIVATE KEY-----`;

describe('credentials', () => {
  test.each([
    ...['sk-', 'sk-proj-', 'sk_live_', 'ghp_', 'github_pat_', 'xoxb-', 'AIza', 'glpat-', 'hf_'].map((prefix) => [
      'Use § now.',
      prefix + body,
    ]),
    ['密钥是§，请保密', `sk-${body}`],
    ['id §', `AKIA${'IOSFODNN7EXAMPLE'}`],
    ['got §', jwt],
    ['Authorization: Bearer §', 'abc123def456'],
    ['curl -H "authorization: Basic §"', btoa('ann:open sesame')],
    ['Authorization: Token §', '9944b09199c62bcf'],
    ['key:\n§\nthanks', `${pem('BEGIN')}\n${body}\n${pem('END')}`],
    ['cut off: §', `${pem('BEGIN')}\n${body}`],
    ['postgres://app:§@db.internal:5432/shop', 'p@ss-w0rd'],
    ['mysql://root:§@db', 'secret'],
    ['redis://:§@cache', 'letmein'],
    ['https://a.example/x?api_key=§&page=2', 'abc123'],
    ['https://a.example/x?page=2&access_token=§', 'abc123xyz'],
    ['Server=db;Password=§;User=sa', 'swordfish'],
    ['Login failed (password=§).', 'hunter2'],
    ['DB_PASSWORD=§\nPORT=5432', 'S3cr3t!#x'],
    ['Sent {"api_key": "§"} to it', 'abc def 123'],
    ['body "{\\"clientSecret\\":\\"§\\"}"', 'zzz-111'],
    ["{ password: '§' }", 'correct horse battery staple'],
    ['password: §\nuser: ann', 'swordfish'],
    ['My password is §.', 'hunter2'],
    ['Your API key: §', '0f9e8d7c6b5a'],
    ['mysql --password § shop', 'hunter22'],
    ['X-Api-Key: §', '550e8400-e29b-41d4-a716-446655440000'],
    ['Cookie: §', 'sid=31d4d96e; theme=dark'],
    ['数据库密码：§，请勿外传', 'Abc12345'],
  ])('%j hides %j and gives it back', async (frame, secret) => {
    const { mask, restore } = redactor();
    const text = frame.replace('§', secret);
    expect(await mask(text)).toBe(frame.replace('§', '[SECRET_1]'));
    expect(await restore(await mask(text))).toBe(text);
    expect(scrub(text)).toBe(frame.replace('§', '[REDACTED]'));
  });

  test('are found by the names of their fields, and in the names themselves', async () => {
    const value = {
      password: 'pw',
      headers: [{ name: 'Authorization', value: 'Bearer opaque-value' }],
      nested: { refreshToken: ['r-123456'], [`sk-${body}`]: 'owner' },
    };
    expect(await redactor().mask(value)).toEqual({
      password: '[SECRET_1]',
      headers: [{ name: 'Authorization', value: 'Bearer [SECRET_2]' }],
      nested: { refreshToken: ['[SECRET_3]'], '[SECRET_4]': 'owner' },
    });
  });

  test('include the values of credential-like variables and of the option', async () => {
    vi.stubEnv('SHOP_API_KEY', 'plain-looking-value');
    vi.stubEnv('POSTGRES_PASSWORD', 'postgres');
    vi.stubEnv('SHOP_REGION', 'europe-west4');
    const text = 'plain-looking-value, open sesame, postgres, europe-west4';
    expect(await redactor({ secrets: ['open sesame'] }).mask(text)).toBe(
      '[SECRET_1], [SECRET_2], postgres, europe-west4',
    );
    expect(scrub('refused plain-looking-value')).toBe('refused [REDACTED]');
  });
});

describe('what the job needs', () => {
  test.each([
    [
      {
        nextPageToken: 'CiAKGjBpNDd2Nmp2',
        next_token: 'abc123def',
        continuationToken: '9f8e7d6c',
        idempotencyKey: 'k-1234567',
      },
    ],
    [{ max_tokens: 4096, inputTokens: '1200', token: 'ETH', key: 'PROJ-1234', author: 'Ann', secret: true }],
    [{ id: '550e8400-e29b-41d4-a716-446655440000', sha: 'da39a3ee5e6b4b0d3255bfef95601890afd80709' }],
    [{ orderId: '13812345678', tracking_id: ['4111111111111111'], at: 1735689600000, when: new Date(0) }],
    [{ password: '{{inputs.password}}', api_key: '<your key>', secret: '********', passphrase: 'required' }],
    [{ properties: { password: { type: 'string', description: "The user's password." } } }],
    ['password: required'],
    ['Password: must be at least 8 characters. The token is expired. Token: revoked'],
    ['login(user: string, password: string, api_key?: string, token: string[])'],
    ['Use Bearer authentication or Basic information, with https://a.example:8080/a@b?page_token=abc123def'],
    ['Set password={{inputs.password}} and see sk-learn-for-beginners-guide.'],
    ['Order #W2378156 of 2024-05-15 10:30:00 costs $1,234.56, up +12.3456789, for item 6086499569 at 10.200.100.1234'],
    ['订单号：13812345678，密码：不能为空'],
    ['logo@2x.png, zod@4.6.7, 4111 1111 1111 1112'],
  ])('%j stays the very same', async (value) => {
    expect(await redactor({ personal: true }).mask(value)).toBe(value);
  });

  test('a password that is a common word leaves the names of fields alone', async () => {
    const { mask } = redactor();
    await mask('password=content');
    expect(await mask({ content: 'x' })).toEqual({ content: 'x' });
  });
});

describe('personal data', () => {
  const text = 'ann.lee+x@mail.example.com, +44 20 7946 0958, (415) 555-2671, 手机13812345678, 4111 1111 1111 1111';

  test('is masked only as configured', async () => {
    expect(await redactor().mask(text)).toBe(text);
    expect(await redactor({ personal: true }).mask(text)).toBe(
      '[EMAIL_1], [PHONE_1], [PHONE_2], 手机[PHONE_3], [CARD_1]',
    );
    expect(await redactor({ personal: ['card'] }).mask(text)).toBe(text.replace('4111 1111 1111 1111', '[CARD_1]'));
  });

  test('is masked in JSON text, which stays valid', async () => {
    const json =
      '{"id": 12345678901234567890, "mobile": 13812345678, "note": "a\\nann@example.com", "password": "a\\"b"}';
    expect(await redactor({ personal: true }).mask(json)).toBe(
      '{"id": 12345678901234567890, "mobile": "[PHONE_1]", "note": "a\\n[EMAIL_1]", "password": "[SECRET_1]"}',
    );
  });

  test("a user's pattern never eats a placeholder", async () => {
    const { mask } = redactor({ patterns: [/\d+/] });
    expect(await mask(await mask('room 12, floor 3'))).toBe('room [SECRET_1], floor [SECRET_2]');
  });
});

describe('placeholders', () => {
  test('a value masked once is masked bare, escaped, and on another worker', async () => {
    await createRedactor(store, 'shared').mask({ password: 'tr0ub"4dor' });
    const there = createRedactor(otherWorker, 'shared');
    expect(await there.mask('It was tr0ub"4dor!')).toBe('It was [SECRET_1]!');
    expect(await there.mask('?p=tr0ub%224dor or "tr0ub\\"4dor"')).not.toContain('4dor');
    expect(await createRedactor(store, 'unrelated').restore('[SECRET_1]')).toBe('[SECRET_1]');
  });

  test('a value is masked where it stands bare before its context', async () => {
    expect(await redactor().mask(['hunter22', { password: 'hunter22' }])).toEqual([
      '[SECRET_1]',
      { password: '[SECRET_1]' },
    ]);
  });

  test('maskings at once give each value one placeholder of its own', async () => {
    const masked = await Promise.all(
      Array.from({ length: 40 }, (_, n) => createRedactor(store, 'race').mask({ password: `value-${n % 20}` })),
    );
    expect(masked.slice(0, 20)).toEqual(masked.slice(20));
    const restored = await createRedactor(otherWorker, 'race').restore(masked);
    expect(restored.map(({ password }) => password)).toEqual(masked.map((_, n) => `value-${n % 20}`));
  });

  test('a rerun takes them over and numbers on', async () => {
    await createRedactor(store, 'first').mask('password=first-1');
    const rerun = createRedactor(otherWorker, 'rerun');
    await rerun.copyFrom('first');
    await rerun.copyFrom('first');
    expect(await rerun.mask('password=second-2 first-1')).toBe('password=[SECRET_2] [SECRET_1]');
  });

  test('masking is idempotent and reversible, and keeps JSON text valid', async () => {
    const pieces = [
      'password=',
      'token: ',
      'Bearer ',
      'hunter22',
      `sk-${body}`,
      'a@b.co',
      '13812345678',
      ...' "\\\n{}[],:',
    ];
    const text = fc.array(fc.constantFrom(...pieces), { maxLength: 8 }).map((parts) => parts.join(''));
    const values = fc.dictionary(fc.oneof(text, fc.constantFrom('password', '__proto__')), text, { maxKeys: 3 });
    const holds = fc.asyncProperty(values, async (value) => {
      const { mask, restore } = redactor({ personal: true });
      const masked = await mask(value);
      expect(await mask(masked)).toBe(masked);
      expect(JSON.stringify(await restore(masked))).toBe(JSON.stringify(value));
      expect(await mask(JSON.stringify(value))).toBe(JSON.stringify(masked));
    });
    await fc.assert(holds, { seed: 7, numRuns: 300 });
  });
});

test.each([
  'a',
  'a@',
  'eyJ',
  'eyJaaaaaaaaa ',
  'sk-',
  'token',
  'token="',
  'password=',
  '://a:',
  '1 ',
  '[',
  pem('BEGIN'),
  '-',
])('a megabyte of %j is got through', async (unit) => {
  const text = `password=aaaaaaaaaaaaaaab ${unit.repeat(1e6 / unit.length)}`;
  expect(await redactor({ personal: true }).mask(text)).toMatch(/^password=\[SECRET_1\] /);
});

test('a value that contains itself is refused', async () => {
  const loop = { items: [] };
  loop.items.push(loop);
  await expect(redactor().mask(loop)).rejects.toMatchObject({ code: 'too_deep' });
});

test.each([
  [true, /must be an object/],
  [{ emails: true }, /unknown key "redact.emails"/],
  [{ personal: ['ssn'] }, /"email" or "phone" or "card"/],
  [{ patterns: ['\\d+'] }, /regular expression/],
  [{ secrets: [undefined] }, /check that it is set/],
  [{ secrets: ['12345'] }, /has a wrong value as "redact.secrets\[0\]", which must be a text of at least 6/],
])('the options %j are refused', (options, message) => {
  expect(() => checkRedactionOptions(options)).toThrow(message);
});

test.each(['', 'a', 'ab', 'user:'])('a known secret is masked in base64 after "%s", and restored', async (before) => {
  const masker = redactor({ secrets: ['open-sesame-1'] });
  const text = `data: ${btoa(`${before}open-sesame-1${before}`)}`;
  const masked = await masker.mask(text);
  expect(masked).toMatch(/^data: [\w=]{0,8}\[SECRET_1\][\w=]{0,11}$/);
  expect(await masker.restore(masked)).toBe(text);
});
