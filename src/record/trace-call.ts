// From one call back to the request, the sources, the approvers and the decision. It reads only what the log has masked.
import { type AuditEntry, auditedTypes, type CallTrace } from '../core/contracts/audit.js';
import { YnuoError } from '../core/errors.js';
import type { CallData, TaskEvent } from '../core/events.js';
import { quote } from '../core/suggest.js';
import type { Store } from '../platform/store/store.js';
import { loadTrees, loadValue, toEntry } from './audit.js';

export async function traceCall(store: Store, requestId: string): Promise<CallTrace> {
  const { root, entries } = await findEntries(store, requestId);
  const [first, record] = [entries[0], await store.tasks.get(root)];
  if (!first?.taskId || !record)
    throw new YnuoError(
      'unknown_request',
      `The store has no call with the request ID ${quote(requestId)}. Its task may have been pruned or erased. \`ynuo audit\` shows the IDs.`,
    );
  const latest = entries.findLast(({ type }) => type === 'tool_call') ?? first;
  const { input, inputRef, origins = [], approvals = [], effect } = (latest.data ?? {}) as Partial<CallData>;
  const [began] = await store.events.read(root, { types: ['task'], taskId: record.taskId, limit: 1 });
  const { path, messageId, ...asked } = began?.data ?? {};
  const { principal, labels, dryRun, taskId, tool } = first;
  const at = new Date(record.startedAt).toISOString();
  const request = { taskId: record.taskId, at, ...asked, principal, session: record.session, labels, dryRun };
  const chosen = effect === 'undo' ? undefined : await findDecision(store, root, first);
  const decision = chosen && { at: chosen.at, ...chosen.data };
  const trace = { requestId, tool, taskId, input, inputRef, request, origins, approvals, decision, entries };
  await loadValue(store, root, trace, 'input');
  await loadValue(store, root, request, 'input');
  if (decision) await loadValue(store, root, decision, 'instructions');
  return trace;
}

async function findEntries(store: Store, requestId: string): Promise<{ root: string; entries: AuditEntry[] }> {
  // A call that was never sent is not in the ledger.
  const rootIn = (table: 'calls' | 'events'): Promise<{ root: string } | undefined> =>
    store.db.selectFrom(table).select('root').where('request_id', '=', requestId).limit(1).executeTakeFirst();
  const { root = '' } = (await rootIn('calls')) ?? (await rootIn('events')) ?? {};
  const rows = await store.db
    .selectFrom('events')
    .selectAll()
    .where('root', '=', root)
    .where('type', 'in', auditedTypes)
    .where('entry', 'like', `%${requestId.replaceAll(/[^\w-]/g, '%')}%`)
    .orderBy('position')
    .execute();
  const tree = (await loadTrees(store, rows)).get(root);
  return { root, entries: rows.map((row) => toEntry(row, tree)).filter(({ data }) => data?.requestId === requestId) };
}

/** The last before the call that chose a call for its step, or wrote that step. */
async function findDecision(store: Store, root: string, call: AuditEntry): Promise<TaskEvent<'decision'> | undefined> {
  let found: TaskEvent<'decision'> | undefined;
  for await (const event of store.events.all(root, { types: ['decision'], taskId: call.taskId })) {
    if (event.position > call.position) break;
    const { role, action, input, item } = event.data;
    const isOwn = event.stepId === call.stepId && item === call.data?.item;
    const choseCall = isOwn && (action === 'call' || (role === 'reflector' && action === 'retry' && 'tool' in input));
    const wroteStep = Array.isArray(input.steps) && input.steps.includes(call.stepId ?? '');
    const madePlan = (role === 'planner' && action !== 'ask') || action === 'use_template';
    if (choseCall || madePlan || (role === 'replanner' && wroteStep)) found = event;
  }
  return found;
}
