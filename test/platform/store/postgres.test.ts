import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { openStore } from '../../../src/platform/store/store.js';

test.each([
  'mysql://me:hunter2@127.0.0.1/shop',
  'host=127.0.0.1 password=hunter2',
  'postgres://me:hunter2/x@127.0.0.1/shop',
  'postgres://me:12/hunter2@127.0.0.1/shop',
  'postgres://me:12#hunter2@127.0.0.1/shop',
  'postgres://me:x@hunter2?y@127.0.0.1/shop',
])('the malformed URL %s is refused without being quoted', async (url) => {
  const error = await openStore('unused', url).then(
    () => expect.unreachable(),
    (thrown) => thrown,
  );
  expect(error).toMatchObject({ code: 'bad_setting', message: expect.stringContaining('YNUO_DATABASE_URL') });
  expect(inspect(error)).not.toContain('hunter2');
});

test('a timeout that is no number of milliseconds is refused', async () => {
  await expect(openStore('unused', 'postgres://me@127.0.0.1/shop?statement_timeout=30s')).rejects.toThrow(
    /statement_timeout .* milliseconds/,
  );
});
