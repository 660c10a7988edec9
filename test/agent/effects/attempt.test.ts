import { expect, test } from 'vitest';
import { attempt } from '../../../src/agent/effects/attempt.js';
import { withLock } from '../../../src/platform/store/database/dialect.js';
import { opened } from '../../platform/store/support.js';
import { connect } from '../../support/harness.js';

test("a tool never begins while its worker holds SQLite's lock, which it would keep if it blocked", async () => {
  const { db } = await opened((await connect()).home);
  const options = { tool: 't', deadline: Date.now() + 60_000, cancellation: new AbortController().signal };
  let [isLocked, made] = [false, undefined];
  await withLock(db, 'key', async (transaction) => {
    isLocked = true;
    made = attempt(() => isLocked, { ...options, awaitOutcome: true });
    await transaction.selectFrom('store').selectAll().execute();
    isLocked = false;
  });
  expect(await made).toEqual({ ended: 'returned', value: false });
});
