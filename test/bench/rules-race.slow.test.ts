import { expect, test } from 'vitest';
import { findViolations } from '../../bench/rules/race/check.mjs';
import { runRace } from '../../bench/rules/race/run.mjs';
import { cap, toolTimeout } from '../../bench/rules/race/workload.mjs';
import { hasPostgres } from '../support/postgres.js';

test.skipIf(!hasPostgres)(
  'tasks that race through a kill and a halt pay no invoice twice and pass no cap',
  async () => {
    const { violations, figures } = await runRace({ seed: 1, tasks: 25, invoices: 5, kills: 1, halts: 1, spares: 0 });
    expect(violations).toEqual([]);
    expect(figures).toMatchObject({ tasks: 25, kills: 1, halts: 1 });
  },
);

test("each of the race's checks can fail", () => {
  const paid = (payment, invoice) => ({ payment, requestId: payment, taskId: payment, invoice, cents: cap.max });
  const violations = findViolations({
    record: [paid('a', 'INV-1'), paid('b', 'INV-1'), { undoes: 'a' }, { undoes: 'a' }],
    attempts: [{ deadline: toolTimeout + 1, heardAt: 2 }],
    halts: [{ from: 0, to: 3 }],
    reserved: { keys: [{ requestId: 'a' }], amounts: [{ requestId: 'b', status: 'unknown' }], used: 0 },
    runs: [
      { id: 'c', invoice: { id: 'INV-2' }, result: { status: 'done', effects: [{ requestId: 'a' }] } },
      { id: 'd', invoice: { id: 'INV-2' }, error: new Error('Refused.') },
    ],
  });
  expect(violations.map(({ kind }) => kind).join(' ')).toBe(
    'paid_twice over_cap bad_undo during_halt left_reserved not_reserved left_in_doubt wrong_total taken_and_undone done_unpaid call_failed not_ended',
  );
});
