import { expect, test } from 'vitest';
import { scheduleFaults } from '../../bench/chaos/faults.mjs';
import { generatedWorkload } from '../../bench/chaos/workloads.mjs';
import { seeded } from '../../bench/support/random.mjs';
import { kindsFound } from './support.js';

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

test('the seed decides the order of faults', () => {
  const schedule = (seed) => scheduleFaults('SIGKILL', 40, seeded(seed));
  expect(schedule(1)).toEqual(schedule(1));
  expect(schedule(1)).not.toEqual(schedule(2));
});
