import { isDeepStrictEqual } from 'node:util';
import { stepId } from './tasks.mjs';

/** The users and orders that differ between two databases, in full. */
function changesBetween(before, after) {
  const changed = (table) =>
    Object.entries(after[table]).filter(([id, row]) => !isDeepStrictEqual(row, before[table][id]));
  return { users: Object.fromEntries(changed('users')), orders: Object.fromEntries(changed('orders')) };
}

function checkApprovals({ shop, logged, error }, add) {
  for (const { tool, requestId } of shop.unapproved)
    add('unapproved', `${tool} (${requestId}) was sent without an approval.`);
  const isSame = (one) => (other) => one.taskId === other.taskId && one.id === other.id;
  const typeOf = ({ approved }) => (approved ? 'approved' : 'rejected');
  for (const verdict of error ? [] : shop.verdicts) {
    const times = logged.filter(isSame(verdict)).length;
    const wasUsed = shop.executed.some(({ requestId }) => requestId === verdict.requestId);
    if ((verdict.acknowledged || wasUsed) && times === 0)
      add('lost', `the verdict on ${verdict.id} is not in the log.`);
    if (times > 1) add('doubled', `the verdict on ${verdict.id} is in the log ${times} times.`);
    const before = shop.verdicts.slice(0, shop.verdicts.indexOf(verdict));
    if (before.some(({ acknowledged, requestId }) => acknowledged && requestId === verdict.requestId))
      add('lost', `${verdict.id} asked again about a call that had its verdict.`);
  }
  for (const entry of logged) {
    const given = shop.verdicts.find(isSame(entry));
    if (!given || typeOf(given) !== entry.type)
      add('misreported', `nobody ${entry.type} ${entry.id}, as the log says.`);
  }
}

function checkMessages({ sent, messages, results }, add) {
  for (const [id, text] of new Map(sent.map((message) => [message.id, message.text]))) {
    const times = messages.filter((message) => message.role === 'user' && message.text === text).length;
    if (times !== 1) add(times ? 'doubled' : 'lost', `the session has message ${id} ${times} times.`);
    const takers = new Set(sent.filter((message) => message.id === id).map(({ taskId }) => taskId));
    if (takers.size > 1) add('doubled', `message ${id} was given to ${takers.size} tasks.`);
  }
  for (const { taskId } of results.filter(({ status }) => status === 'done')) {
    const times = messages.filter(
      (message) => message.role === 'assistant' && !message.requests && message.taskId === taskId,
    ).length;
    if (times !== 1) add(times ? 'doubled' : 'lost', `the session has the answer of ${taskId} ${times} times.`);
  }
}

/** Holds what the service executed, and what Ynuo reported, against the task. Returns `{ kind, message }` for each fault. */
export function violationsOf(run, freshDb) {
  const { id, task, shop, results, error } = run;
  const violations = [];
  const add = (kind, message) => violations.push({ kind, message: `${id}: ${message}` });
  const result = results.at(-1);
  if (error) add('stuck', `it did not end. ${error.message}`);
  for (const { status, reason, wasRerun } of results) {
    if (status !== 'done' && !wasRerun) add('failed', `it ended as ${status}. ${reason?.message}`);
  }
  if (task.needsApproval) checkApprovals(run, add);
  if (task.isConversation && !error) checkMessages(run, add);

  for (const [index, action] of task.actions.entries()) {
    const step = `${action.tool} ${task.isConversation ? `for message m${index}` : `in step ${stepId(index)}`}`;
    // By arguments, since a write sent again under another request ID is a double too.
    const times = shop.executed.filter(
      ({ tool, args }) => tool === action.tool && isDeepStrictEqual(args, action.args),
    ).length;
    if (action.write && times === 0) add('lost', `${step} was never executed.`);
    if (times > 1) add('doubled', `${step} was executed ${times} times.`);
    const status = result?.steps.find((report) => report.id === stepId(index))?.status;
    if (!task.isConversation && result?.status === 'done' && status !== (action.error ? 'failed' : 'completed'))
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
