import { describe, expect, test } from 'vitest';
import { ticketSets, wrongRecords } from '../../bench/retail/tickets.mjs';
import { callTool } from '../../bench/retail/tools.mjs';
import { hasData, readJson, readJsonLines } from '../support/shared-data.js';

describe.skipIf(!hasData('retail'))('the retail benchmark', () => {
  const load = () => ({ fresh: readJson('retail', 'db.json'), tasks: readJsonLines('retail', 'tasks.jsonl') });

  test("each task's expected actions solve it, and nothing less does", () => {
    const { fresh, tasks } = load();
    for (const task of tasks) {
      const db = structuredClone(fresh);
      if (task.actions.some(({ write }) => write)) expect(wrongRecords(fresh, db, task), task.id).not.toEqual([]);
      for (const { tool, args, error } of task.actions) {
        if (error) expect(() => callTool(db, tool, args)).toThrow();
        else callTool(db, tool, args);
      }
      expect(wrongRecords(fresh, db, task), task.id).toEqual([]);
    }
  });

  test.each([{ payment_method_id: 'paypal_0' }, { item_ids: ['1', '2'] }, { new_item_ids: ['1', '2'] }])(
    'a write with %o is refused, and changes nothing',
    (wrong) => {
      const { fresh, tasks } = load();
      const { tool, args } = tasks[0].actions.find(({ write }) => write);
      const db = structuredClone(fresh);
      expect(() => callTool(db, tool, { ...args, ...wrong })).toThrow(/not found/);
      expect(db).toEqual(fresh);
    },
  );

  test('no published ticket is tuned on', () => {
    const { publish, tune } = ticketSets(load().tasks);
    expect(new Set(publish).size).toBe(15);
    expect(tune.filter((task) => publish.includes(task))).toEqual([]);
  });
});
