import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createRedactor } from '../../../src/platform/redaction/redactor.js';
import { dataPath, hasData } from '../../support/shared-data.js';
import { emptyHome, opened } from '../store/support.js';

test.for(['retail', 'airline-trajectories', 'plans', 'tool-routing', 'mcp-tools'])(
  'nothing is masked in the %s data',
  async (set, { skip }) => {
    skip(!hasData(set));
    const store = await opened(emptyHome());
    const root = `data-${set}`;
    for (const file of readdirSync(dataPath(set)).filter((name) => /\.jsonl?$|^(policy|system)/.test(name))) {
      const text = readFileSync(dataPath(set, file), 'utf8');
      await createRedactor(store, root).mask([text, text.split('\n')]);
    }
    const rows = await store.db.selectFrom('secrets').select('value').where('root', '=', root).execute();
    expect(rows).toEqual([]);
  },
);
