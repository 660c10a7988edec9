import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { copyStore } from '../../../src/platform/store/copy/copy-store.js';
import { emptyHome, ynuo } from './support.js';

// Each is refused before any connection is made.
const url = 'postgres://me:hunter2-secret@127.0.0.1/shop';

test('a source that is missing or no store is refused, and none is made', async () => {
  const home = emptyHome();
  const file = join(home, 'ynuo.db');
  await expect(copyStore(file, url)).rejects.toMatchObject({ code: 'no_store' });
  expect(readdirSync(home)).toEqual([]);
  writeFileSync(file, 'This is no database.'.repeat(100));
  await expect(copyStore(file, url)).rejects.toThrow(/Cannot read the store .* not a database/);
});

test('a URL in the wrong place is not printed with its password', async () => {
  const { status, stderr } = await ynuo({}, 'store', 'copy', `--to=${url}`);
  expect([status, stderr]).toEqual([2, expect.stringContaining('unknown option')]);
  expect(stderr).not.toContain('hunter2');
});
