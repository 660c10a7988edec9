import { expect, test } from 'vitest';
import { retailWorkload } from '../../bench/chaos/workloads.mjs';
import { dataPath, hasData } from '../support/shared-data.js';
import { kindsFound } from './support.js';

test.skipIf(!hasData('retail'))("the shop makes each retail task's expected changes", () => {
  const { db, tasks } = retailWorkload(dataPath('retail'));
  expect(tasks).toHaveLength(77);
  expect(tasks.flatMap((task) => kindsFound(db, task))).toEqual([]);
});
