import { expect, test } from 'vitest';
import { violationsOf } from '../../bench/chaos/check.mjs';
import { scheduleFaults } from '../../bench/chaos/faults.mjs';
import { writes } from '../../bench/chaos/shop.mjs';
import { generatedWorkload, retailWorkload } from '../../bench/chaos/workloads.mjs';
import { seeded } from '../../bench/support/random.mjs';
import { dataPath, hasData } from '../support/shared-data.js';

/** The kinds of violation where the service executed these writes, and Ynuo reported them and a task that is done. */
function kindsFound(db, task, made = task.actions.filter(({ write }) => write), report = {}) {
  const shop = {
    db: structuredClone(db),
    executed: made.map((write, index) => ({ ...write, requestId: `r${index}` })),
  };
  for (const { tool, args } of made) writes[tool](shop.db, args);
  const result = {
    status: 'done',
    steps: task.actions.map(({ error }, index) => ({ id: `s${index}`, status: error ? 'failed' : 'completed' })),
    effects: shop.executed.map(({ requestId }) => ({ requestId, status: 'applied' })),
    ...report,
  };
  return violationsOf({ id: task.id, task, shop, results: [result] }, db).map(({ kind }) => kind);
}

test('the check tells a lost write, a double that changes nothing, a failure and a false report', () => {
  const { db, tasks } = generatedWorkload(1);
  const [task] = tasks;
  const [cancel, move] = task.actions.filter(({ write }) => write);
  expect(kindsFound(db, task)).toEqual([]);
  expect(kindsFound(db, task, [cancel])).toEqual(['lost', 'changes']);
  expect(kindsFound(db, task, [cancel, move, move])).toEqual(['doubled']);
  expect(kindsFound(db, task, [cancel, move], { status: 'failed' })).toEqual(['failed']);
  expect(kindsFound(db, task, [cancel, move], { effects: [] })).toEqual(['misreported']);
});

test.skipIf(!hasData('retail'))("the shop makes each retail task's expected changes", () => {
  const { db, tasks } = retailWorkload(dataPath('retail'));
  expect(tasks).toHaveLength(77);
  expect(tasks.flatMap((task) => kindsFound(db, task))).toEqual([]);
});

test('the seed decides the order of faults', () => {
  const schedule = (seed) => scheduleFaults('SIGKILL', 40, seeded(seed));
  expect(schedule(1)).toEqual(schedule(1));
  expect(schedule(1)).not.toEqual(schedule(2));
});
