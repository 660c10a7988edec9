// The calls that a task and its session have completed, with their real values.

import type { Json } from '../../../core/json.js';
import { createRedactor } from '../../../platform/redaction/redactor.js';
import type { LedgerEntry } from '../../../platform/store/effects/ledger.js';
import { ownerColumns } from '../../../platform/store/owners.js';
import type { Store } from '../../../platform/store/store.js';
import type { TaskRecord } from '../../../platform/store/tasks/tasks.js';
import type { TaskContext } from '../../../runtime/task-context.js';

export interface EarlierCall {
  tool: string;
  args: Json;
  output: Json;
}

/** What has been read of one root task, so that a call reads only what has completed since the last. */
interface Known {
  calls: Map<string, { entry: LedgerEntry; values?: EarlierCall }>;
  after: number;
}

/** It goes with the store's cache of records. A reset may bring undone writes back, and is another run. */
const cache = new WeakMap<TaskRecord, Known & { runId: string }>();

/** The task's root comes last. A rerun rests on what its source has read. */
export async function relatedRoots(task: TaskContext): Promise<TaskRecord[]> {
  const root = await task.rootRecord();
  const { session } = ownerColumns(root);
  const { rerunOf } = root;
  if (!session && !rerunOf) return [root];
  const rows = await task.past.db
    .selectFrom('tasks')
    .select('key')
    .whereRef('key', '=', 'root')
    .where(({ or, eb }) =>
      or([
        ...(session ? [eb('session', '=', session)] : []),
        ...(rerunOf ? [eb('key', '=', rerunOf), eb('rerun_of', '=', rerunOf)] : []),
      ]),
    )
    .where('key', '!=', root.key)
    .$if(task.past !== task.store, (query) => query.where('started_at', '<=', task.now()))
    .orderBy('started_at')
    .execute();
  const others = await Promise.all(rows.map(({ key }) => task.past.tasks.get(key)));
  return [...others.filter((record) => record !== undefined), root];
}

/** Oldest first, and without a call whose result was refused. The values are frozen, since calls share them. */
export async function earlierCalls(
  task: TaskContext,
  { except, tools }: { except?: string; tools?: Set<string> },
): Promise<EarlierCall[]> {
  const { record, runId } = task;
  if (cache.get(record)?.runId !== runId) cache.set(record, { runId, calls: new Map(), after: 0 });
  const own = cache.get(record) as Known;
  const calls: EarlierCall[] = [];
  for (const root of await relatedRoots(task)) {
    // Another task of the session may be rolled back at any time, and this one makes no call once it is.
    const known: Known = root.key === record.root ? own : { calls: new Map(), after: 0 };
    for (const entry of await storeOf(task, root).ledger.completedAfter(root.key, known.after)) {
      if (!entry.reason) known.calls.set(entry.requestId, { entry });
      known.after = Math.max(known.after, entry.sequence);
    }
    for (const call of known.calls.values()) {
      const { requestId, tool, args, pinned, output = { inline: null } } = call.entry;
      if (requestId === except || tools?.has(tool) === false) continue;
      const given = (pinned ?? { args }).args;
      const values =
        call.values ??
        (await withRealValues(task, root, { tool, args: await task.load(given), output: await task.load(output) }));
      // Large values are left to the store's own cache, which has a limit.
      if ('inline' in given && 'inline' in output) call.values = values;
      calls.push(values);
    }
  }
  return calls;
}

function storeOf(task: TaskContext, root: TaskRecord): Store {
  return root.key === task.record.root ? task.store : task.past;
}

export async function withRealValues<T>(task: TaskContext, owner: TaskRecord, masked: T): Promise<T> {
  const store = storeOf(task, owner);
  return frozen(structuredClone(await createRedactor(store, owner.vault ?? owner.root).restore(masked)));
}

function frozen<T>(value: T): T {
  if (typeof value === 'object' && value !== null) for (const inner of Object.values(value)) frozen(inner);
  return Object.freeze(value);
}
