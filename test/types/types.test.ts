import { join } from 'node:path';
import { expect, test } from 'vitest';
import { root, runCommand } from '../support/manual.js';

// An @ts-expect-error above a line that compiles is an error too, so a type that is too loose fails this.
test('the programs in this folder compile against the built package, apart from their marked mistakes', async () => {
  expect(await runCommand('../../node_modules/.bin/tsc', join(root, 'test/types'))).toBe('');
});
