import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { withTimeout } from '../../src/platform/with-timeout.js';

test('a timeout still fires after a garbage collection', { timeout: 10_000 }, async () => {
  setFlagsFromString('--expose-gc');
  const signal = withTimeout(new AbortController().signal, 300);
  const aborted = once(signal, 'abort');
  await setImmediate();
  runInNewContext('gc')();
  await aborted;
  expect(signal.reason.name).toBe('TimeoutError');
});
