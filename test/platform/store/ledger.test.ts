import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { withLock } from '../../../src/platform/store/database/dialect.js';
import { gate } from '../../support/tools.js';
import { testLedger } from './ledger.suite.js';
import { emptyHome, opened } from './support.js';

testLedger();

const waitsForDisk = async (db) => (await sql`pragma synchronous`.execute(db)).rows[0].synchronous === 2;

test('SQLite waits for the disk, unless all the work of a commit says that it need not', async () => {
  const { db } = await opened(emptyHome());
  const commit = (key, durable) => withLock(db, key, waitsForDisk, { shared: true, durable });
  expect([await commit('a', false), await commit('a')]).toEqual([false, true]);
  expect([await commit('a', false), await waitsForDisk(db)]).toEqual([false, true]);
  expect(await Promise.all([commit('b', false), commit('c', true)])).toEqual([true, true]);
});

test('nobody reads what a transaction has yet to commit', async () => {
  const { db, messages } = await opened(emptyHome());
  const [written, failing] = [gate(), gate()];
  const transaction = withLock(db, 'root', async (within) => {
    const row = { key: 'k', conversation: 'c', owner: 'o', root: 'root', number: 1, message: '{}' };
    await within.insertInto('messages').values(row).execute();
    written.open();
    await failing.opened;
    throw new Error('Given up.');
  });
  await written.opened;
  const reading = messages.ofTask('root');
  failing.open();
  await expect(transaction).rejects.toThrow('Given up.');
  expect(await reading).toEqual([]);
});
