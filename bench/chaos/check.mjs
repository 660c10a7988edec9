import { isDeepStrictEqual } from 'node:util';
import { stepId } from './tasks.mjs';

/** The users and orders that differ between two databases, in full. */
function changesBetween(before, after) {
  const changed = (table) =>
    Object.entries(after[table]).filter(([id, row]) => !isDeepStrictEqual(row, before[table][id]));
  return { users: Object.fromEntries(changed('users')), orders: Object.fromEntries(changed('orders')) };
}

/** Holds what the service executed, and what Ynuo reported, against the task. Returns `{ kind, message }` for each fault. */
export function violationsOf({ id, task, shop, results, error }, freshDb) {
  const violations = [];
  const add = (kind, message) => violations.push({ kind, message: `${id}: ${message}` });
  const result = results.at(-1);
  if (error) add('stuck', `it did not end. ${error.message}`);
  else if (result.status !== 'done') add('failed', `it ended as ${result.status}. ${result.reason?.message}`);

  for (const [index, action] of task.actions.entries()) {
    const step = `${action.tool} in step ${stepId(index)}`;
    // By arguments, since a write sent again under another request ID is a double too.
    const times = shop.executed.filter(
      ({ tool, args }) => tool === action.tool && isDeepStrictEqual(args, action.args),
    ).length;
    if (action.write && times === 0) add('lost', `${step} was never executed.`);
    if (times > 1) add('doubled', `${step} was executed ${times} times.`);
    const status = result?.steps.find((report) => report.id === stepId(index))?.status;
    if (result?.status === 'done' && status !== (action.error ? 'failed' : 'completed'))
      add('misreported', `${step} is ${status}.`);
  }
  if (!isDeepStrictEqual(changesBetween(freshDb, shop.db), task.expectedChanges)) {
    add('changes', 'the database does not have the expected changes.');
  }
  const reported = results.flatMap(({ effects }) => effects).map(({ requestId, status }) => `${status} ${requestId}`);
  const executed = shop.executed.map(({ requestId }) => `applied ${requestId}`);
  if (!error && !isDeepStrictEqual(new Set(reported), new Set(executed))) {
    add('misreported', 'its effects are not the writes that the service executed.');
  }
  return violations;
}
