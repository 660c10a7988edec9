import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { defineAgent } from 'ynuo';
import { createTestEnvironment, scriptedModel } from 'ynuo/testing';
import { guideTest } from '../manual/guide.js';
import { temporalAddress } from '../support/temporal-address.js';

const root = fileURLToPath(new URL('../..', import.meta.url));

test('two environments on one server keep to their own agents, and remove their data', async () => {
  const open = async (answer) => {
    const model = await scriptedModel([answer]);
    onTestFinished(model.close);
    const agents = [defineAgent({ name: 'support', model: model.config })];
    return createTestEnvironment({ agents, address: temporalAddress() });
  };
  const ask = async ({ client }) => (await client.start({ goal: 'Who are you?', mode: 'direct' })).result();
  const environments = [await open('The first.'), await open('The second.')];
  const homesExist = () => environments.map(({ home }) => existsSync(home));
  try {
    expect(await Promise.all(environments.map(ask))).toMatchObject([
      { output: 'The first.' },
      { output: 'The second.' },
    ]);
    expect(await ask(environments[0])).toMatchObject({
      status: 'failed',
      reason: { message: expect.stringContaining('no reply for request 2') },
    });
    expect(homesExist()).toEqual([true, true]);
  } finally {
    await Promise.all(environments.map(({ close }) => close()));
  }
  expect(homesExist()).toEqual([false, false]);
});

guideTest('testing.md', 'the examples pass on an embedded server, and their process ends by itself', async (guide) => {
  vi.stubEnv('TEMPORAL_ADDRESS', undefined);
  const examples = ['const refunds', 'await crashTest', 'await searchTools'].map(guide.take);
  const program = `${examples.join('\n')}\nconsole.log('Refunded', ...refunds.values());`;
  const running = promisify(execFile)(process.execPath, ['--input-type=module'], {
    cwd: root,
    timeout: 110_000,
  });
  running.child.stdin.end(program);
  expect((await running).stdout).toContain('Refunded 1042 1043 1043');
});
