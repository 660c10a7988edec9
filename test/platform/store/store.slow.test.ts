import { sql } from 'kysely';
import { describe, expect, test } from 'vitest';
import { withLock } from '../../../src/platform/store/database/dialect.js';
import { hasPgBouncer, usePostgres } from '../../support/postgres.js';
import { testStore } from './store.suite.js';
import { opened } from './support.js';

const postgres = usePostgres({ pooled: true });

describe.skipIf(!hasPgBouncer)('in Postgres, through PgBouncer', () => {
  testStore(postgres.createDatabase);

  test("the URL's timeouts hold inside and outside transactions", async () => {
    const url = await postgres.createDatabase();
    const [patient, hasty] = [
      await opened('unused', url),
      await opened('unused', `${url}?statement_timeout=700&application_name=a&idle_in_transaction_session_timeout=600`),
    ];
    const setting = async (db, name) => (await sql`select current_setting(${name}) as value`.execute(db)).rows[0].value;
    expect(await setting(patient.db, 'statement_timeout')).toBe('30s');
    expect(await setting(hasty.db, 'application_name')).toBe('a');
    expect(await withLock(hasty.db, 'key', (db) => setting(db, 'statement_timeout'))).toBe('700ms');
    await expect(sql`select pg_sleep(60)`.execute(hasty.db)).rejects.toThrow(/statement timeout/);
    // The outer transaction is idle for as long as the inner one waits for its lock.
    const frozen = withLock(hasty.db, 'key', () => withLock(patient.db, 'key', async () => {}));
    await expect(frozen).rejects.toMatchObject({ name: 'StoreOutage' });
  });
});
