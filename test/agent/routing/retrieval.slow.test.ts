import { expect, test } from 'vitest';
import { searchTools } from '../../../src/testing/search-tools.js';
import { hasData, readJsonLines } from '../../support/shared-data.js';
import { sharedTools } from './catalogue.js';

test.skipIf(!hasData('tool-routing'))('recall at 10 on 528 real tools is at least 0.90', async () => {
  const real = { name: 'finder', tools: sharedTools('tool-routing', 'catalogue.json') };
  const queries = readJsonLines('tool-routing', 'queries.jsonl');
  let recalled = 0;
  for (const { query, expectedTools } of queries) {
    const found = await searchTools(real, query, { limit: 10 });
    recalled += expectedTools.filter((name) => found.includes(name)).length / expectedTools.length;
  }
  expect(recalled / queries.length).toBeGreaterThanOrEqual(0.9);
});
