import { violationsOf } from '../../bench/chaos/check.mjs';
import { writes } from '../../bench/chaos/shop.mjs';

/** The kinds of violation where the service executed these writes, and Ynuo reported them and a task that is done. */
export function kindsFound(db, task, made = task.actions.filter(({ write }) => write), report = {}) {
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
