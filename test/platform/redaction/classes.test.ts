import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { digest } from '../../../src/platform/digest.js';
import { createRedactor } from '../../../src/platform/redaction/redactor.js';
import { placeholdersIn } from '../../../src/platform/redaction/restore.js';
import { createReader, seal } from '../../../src/platform/redaction/sealed.js';
import { openStore } from '../../../src/platform/store/store.js';
import { apiKey, awkwardValues, awsKeyId, jwt, presigned } from './generated-values.js';

const home = mkdtempSync(join(tmpdir(), 'ynuo-classes-'));
const [store, otherWorker] = [await openStore(home), await openStore(home)];
const options = { personal: true, patterns: [/EMP-\d{6}/], secrets: ['open-sesame-1'] };
let roots = 0;
const redactor = (root = `root-${roots++}`, on = store) => createRedactor(on, root, options);

afterAll(async () => {
  await store.close();
  await otherWorker.close();
  rmSync(home, { recursive: true });
});

async function classesIn(masking, masked) {
  const entries = await masking.entries();
  return [...new Set(placeholdersIn(masked).map((name) => entries.get(name).class))];
}

test.each([
  ['guessed', 'db_password=made-up-4471'],
  ['guessed', { password: 12345678 }],
  ['guessed', 'postgres://app:hunter22@db.example.com/shop'],
  ['guessed', presigned],
  ['guessed', { secret: presigned }],
  ['guessed', JSON.stringify({ url: presigned }).replaceAll('/', '\\/')],
  ['guessed', `https://files.example/a?AWSAccessKeyId=${awsKeyId}&amp;Expires=1&amp;Signature=abc`],
  ['guessed', 'https://files.example/a?X-Amz-Security-Token=open-sesame-1&X-Amz-Signature=abc'],
  ['guessed', 'https://files.example/a?GoogleAccessId=svc@shop.example.com&Signature=abc'],
  ['guessed', `See https://a.example/in?token=${jwt}, or https://a.example/verify/${jwt}.`],
  ['known', jwt],
  ['known', { password: apiKey }],
  ['known', 'password=x-open-sesame-1-x'],
  ['known', `https://a.example/?api_key=${apiKey}`],
  ['known', 'https://a.example/?q=open-sesame-1&sig=abc'],
  ['personal', 'ann@example.com is EMP-123456'],
  ['personal', { password: 'EMP-123456' }],
])('the class is %s for %j', async (expected, value) => {
  const masking = redactor();
  expect(await classesIn(masking, await masking.mask(value))).toEqual([expected]);
});

test('a signed link stays whole where its key is also seen alone', async () => {
  const masking = redactor();
  const [alone, link] = await masking.mask([`${awsKeyId} ${jwt}`, `${presigned} https://a.example/?token=${jwt}`]);
  expect([await classesIn(masking, alone), await classesIn(masking, link)]).toEqual([['known'], ['guessed']]);
});

test('a guess that turns out to be a known credential is one on every worker, and in a rerun', async () => {
  const here = createRedactor(store, 'upgraded');
  const masked = await here.mask('password=open-sesame-1');
  expect(await classesIn(here, masked)).toEqual(['guessed']);
  await redactor('upgraded', otherWorker).mask('open-sesame-1');
  const rerun = createRedactor(store, 'upgraded-again');
  await rerun.copyFrom('upgraded');
  expect([await classesIn(here, masked), await classesIn(rerun, masked)]).toEqual([['known'], ['known']]);
});

test('a placeholder of format 1 gets no class', async () => {
  const row = { root: 'old', placeholder: '[SECRET_1]', digest: digest(apiKey), value: JSON.stringify(apiKey) };
  await store.db
    .insertInto('secrets')
    .values({ ...row, class: 'unclassed', details: '{}' })
    .execute();
  const masking = redactor('old');
  expect(await classesIn(masking, await masking.maskIncoming({ apiKey }, { isSource: true }))).toEqual(['unclassed']);
});

test('text that looks like a placeholder stays itself, or is masked where that one is taken', async () => {
  const { maskIncoming } = redactor();
  expect(await maskIncoming('password=hunter22 [SECRET_1]')).toBe('password=[SECRET_2] [SECRET_1]');
  expect(await maskIncoming('[SECRET_2]')).toBe('[SECRET_3]');
  expect(await maskIncoming('[SECRET_2]', { handed: ['[SECRET_2]'] })).toBe('[SECRET_2]');
});

test('restoring gives back exactly what came in, however often it was masked since', async () => {
  const values = fc.array(awkwardValues({ morePieces: [apiKey, jwt, presigned, 'EMP-123456'] }), { maxLength: 4 });
  const holds = fc.asyncProperty(values, async (all) => {
    const { mask, maskIncoming, restore } = redactor();
    const masked = [];
    for (const value of all) masked.push(await maskIncoming(value));
    expect(JSON.stringify(await restore(await mask(masked)))).toBe(JSON.stringify(all));
  });
  await fc.assert(holds, { seed: 21, numRuns: 300 });
});

test('a sealed text opens for its reader alone', () => {
  const [reader, other] = [createReader(), createReader()];
  const sealed = seal('hunter22 \ud83d', reader.readerKey);
  expect(reader.open(sealed)).toBe('hunter22 \ud83d');
  expect(() => other.open(sealed)).toThrow();
});
