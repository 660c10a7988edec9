// What the store has of one ended task and its sub-agents.
import type { TaskEvent } from '../core/events.js';
import type { Json } from '../core/json.js';
import type { LedgerEntry } from '../platform/store/effects/ledger.js';
import type { Store } from '../platform/store/store.js';
import type { TaskRecord } from '../platform/store/tasks/tasks.js';
import type { Moment } from './timeline.js';

export type RecordedEvent = TaskEvent & { key: string; moment: Moment };

export interface Recording {
  store: Store;
  record: TaskRecord;
  events: RecordedEvent[];
  /** What `keepValue` has kept, in order. */
  kept: Json[];
  /** With the values that each tool got, masked. */
  calls: (LedgerEntry & { values: Json })[];
}

export async function loadRecording(store: Store, record: TaskRecord): Promise<Recording> {
  const rows = await store.db
    .selectFrom('events')
    .select(['position', 'at', 'key', 'task_id', 'type', 'entry'])
    .where('root', '=', record.root)
    .where('type', 'not in', ['text', 'decision', 'graph', 'recall'])
    .orderBy('position')
    .execute();
  const all = rows.map(({ position, at, key, task_id: taskId, type, entry }) => ({
    ...JSON.parse(entry),
    ...{ key, taskId, type, moment: { at: Number(at), position } },
  }));
  const calls: Recording['calls'] = [];
  for (const entry of await store.ledger.list(record.root, '', ['read', 'write', 'undo']))
    if (!entry.superseded) calls.push({ ...entry, values: await store.artifacts.load((entry.pinned ?? entry).args) });
  return {
    store,
    record,
    events: all,
    kept: all.flatMap(({ type, value }) => (type === 'mark' && value) || []),
    calls,
  };
}

/** Lists by key, from which each thing is taken once. */
export class Queues<Thing> extends Map<string, Thing[]> {
  add(key: string, thing: Thing): void {
    if (!this.get(key)?.push(thing)) this.set(key, [thing]);
  }

  take(key: string): Thing | undefined {
    return this.get(key)?.shift();
  }
}
