import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { condaForge, findTemporalCli } from '../../src/server/find-cli.js';

let scratch: string;

function program(folder, name, text = '') {
  writeFileSync(join(folder, name), text, { mode: 0o755 });
  return join(folder, name);
}

beforeEach(() => {
  scratch = mkdtempSync(join(tmpdir(), 'ynuo-cli-'));
  mkdirSync(join(scratch, 'bin'));
  vi.stubEnv('PATH', join(scratch, 'bin'));
  vi.stubEnv('XDG_CACHE_HOME', scratch);
  vi.stubEnv('YNUO_TEMPORAL_CLI', '');
});
afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(scratch, { recursive: true });
});

test('the setting goes before PATH, and a wrong setting is not passed over', async () => {
  const onPath = program(join(scratch, 'bin'), 'temporal');
  expect(await findTemporalCli({ sources: [] })).toBe(onPath);
  vi.stubEnv('YNUO_TEMPORAL_CLI', program(scratch, 'mine'));
  expect(await findTemporalCli({ sources: [] })).toBe(join(scratch, 'mine'));
  vi.stubEnv('YNUO_TEMPORAL_CLI', join(scratch, 'missing'));
  await expect(findTemporalCli({ sources: [] })).rejects.toThrow(/YNUO_TEMPORAL_CLI is .*missing/);
});

test('the first source that works is kept for later starts', async () => {
  const sources = [condaForge, { name: 'a mirror', fetch: async (folder) => program(folder, 'cli', 'fetched') }];
  const path = await findTemporalCli({ sources });
  expect(readFileSync(path, 'utf8')).toBe('fetched');
  expect(readdirSync(join(scratch, 'ynuo'))).toEqual(['temporal']);
  expect(await findTemporalCli({ sources: [] })).toBe(path);
});

test('with no source left, the message says why and how to install it', async () => {
  await expect(findTemporalCli({ sources: [condaForge] })).rejects.toThrow(
    /neither micromamba nor conda.*brew install/s,
  );
});
