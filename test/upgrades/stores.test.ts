import { expect, test } from 'vitest';
import { currentFormat } from '../../src/platform/store/migrations/migrations.js';
import { recordings } from './recordings.js';
import { testRecordedStores } from './stores.suite.js';

test('the current format has recordings', () => {
  const names = ['db', 'sql'].map((kind) => `stores/format-${currentFormat}.${kind}`);
  expect(recordings('stores')).toEqual(expect.arrayContaining(names));
});

testRecordedStores('.db');
