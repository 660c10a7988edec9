import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, test } from 'vitest';
import { emptyHome, opened } from '../platform/store/support.js';
import { recorded } from './recordings.js';

test.each([
  [1, 'select 1 from holds'],
  [2, 'select checkpoint from tasks'],
])(
  'a SQLite store of format %i is upgraded only once nothing older has it open, also by workers that start together',
  async (format, laterQuery) => {
    const home = emptyHome();
    writeFileSync(join(home, 'ynuo.db'), recorded(`stores/format-${format}.db`));
    const older = new DatabaseSync(join(home, 'ynuo.db'));
    older.exec('pragma journal_mode = wal; select format from store');
    await expect(opened(home)).rejects.toMatchObject({ code: 'older_worker', message: expect.stringContaining(home) });
    expect(() => older.exec(laterQuery)).toThrow(/no such (table|column)/);
    older.close();
    const stores = await Promise.all([opened(home), opened(home), opened(home)]);
    expect(new Set(stores.map(({ id }) => id)).size).toBe(1);
  },
);
