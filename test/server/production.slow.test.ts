import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { defineAgent } from 'ynuo';
import { createClient } from 'ynuo/client';
import { createWorker } from 'ynuo/worker';
import { projectForTest } from '../cli/project.js';
import { serve } from '../support/harness.js';
import { temporalAddress } from '../support/temporal-address.js';
import { spy } from '../support/tools.js';

const refusal = /NODE_ENV is "production".*Set TEMPORAL_ADDRESS/;

test('in production, a client and a worker need an address, and make no data folder without one', async () => {
  vi.stubEnv('NODE_ENV', 'production');
  vi.stubEnv('TEMPORAL_ADDRESS', '');
  const home = join(projectForTest().folder, 'home');
  const agent = defineAgent({ name: 'a', tools: [spy('echo')] });
  await expect(createClient({ home })).rejects.toThrow(refusal);
  await expect(createWorker({ agents: [agent], home })).rejects.toThrow(refusal);
  expect(existsSync(home)).toBe(false);

  const { ynuo } = await serve(agent);
  expect((await (await ynuo.start({ plan: { steps: [{ id: 'a', tool: 'echo' }] } })).result()).status).toBe('done');
  vi.unstubAllEnvs();
});

test.each([
  [['run', '--plan', 'plan.json'], 2],
  [['worker'], 2],
  [['mcp'], 2],
  [['list'], 2],
  [['doctor'], 1],
])('in production, ynuo %j needs an address', async (args, status) => {
  const project = projectForTest({ embedded: true });
  project.write('.env', 'NODE_ENV=production\n');
  project.write('plan.json', { steps: [{ id: 'a', wait: { question: 'Go on?' } }] });
  vi.stubEnv('NODE_ENV', undefined);
  const { code, stdout, stderr } = await project.ynuo(...args);
  vi.unstubAllEnvs();
  expect([code, stdout + stderr, project.has('.ynuo')]).toEqual([status, expect.stringMatching(refusal), false]);
});

test('a .env in UTF-16 gives its address, and is refused without its byte order mark', async () => {
  const project = projectForTest({ embedded: true });
  const bytes = Buffer.from(`\ufeffTEMPORAL_ADDRESS=${temporalAddress()}\r\n`, 'utf16le');
  writeFileSync(join(project.folder, '.env'), bytes);
  expect((await project.ynuo('doctor')).stdout).toContain(`The server at ${temporalAddress()} has`);
  writeFileSync(join(project.folder, '.env'), bytes.subarray(2));
  expect(await project.ynuo('list')).toMatchObject({ code: 2, stderr: expect.stringContaining('Save it as UTF-8') });
});
