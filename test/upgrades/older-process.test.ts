import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, test } from 'vitest';
import { emptyHome, opened } from '../platform/store/support.js';
import { recorded } from './recordings.js';

test('a SQLite store is upgraded only once nothing older has it open, also by workers that start together', async () => {
  const home = emptyHome();
  writeFileSync(join(home, 'ynuo.db'), recorded('stores/format-1.db'));
  const older = new DatabaseSync(join(home, 'ynuo.db'));
  older.exec('pragma journal_mode = wal; select format from store');
  await expect(opened(home)).rejects.toMatchObject({ code: 'older_worker', message: expect.stringContaining(home) });
  expect(() => older.exec('select 1 from holds')).toThrow('no such table');
  older.close();
  const stores = await Promise.all([opened(home), opened(home), opened(home)]);
  expect(new Set(stores.map(({ id }) => id)).size).toBe(1);
});
