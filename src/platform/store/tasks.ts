import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Kysely, sql } from 'kysely';
import { LRUCache } from 'lru-cache';
import type { TaskSnapshot } from '../../core/contracts/activities.js';
import type { Budget, WorkOrderInput } from '../../core/contracts/orders.js';
import type { JsonObject } from '../../core/json.js';
import type { Limits } from '../../core/limits.js';
import type { Mode } from '../../core/plan.js';
import type { Principal } from '../../core/task.js';
import type { TraceContext } from '../../core/trace-context.js';
import { withLock, withoutNul } from './dialect.js';
import { appendEnd } from './events.js';
import type { StoredAttachment } from './files.js';
import { ownerColumns } from './owners.js';
import type { Database } from './schema.js';

/** What stays the same through a task, kept here so that no activity has to carry it through the history. */
export interface TaskRecord {
  key: string;
  /** The key of the root task, under which a task and its sub-agents share ledger, log and placeholders. */
  root: string;
  taskId: string;
  namespace: string;
  /** The steps that led here, each closed by a slash. The root task's path is empty. */
  path: string;
  agent: string;
  taskQueue: string;
  /** Empty where the caller gave a plan alone. */
  goal: string;
  inputs: JsonObject;
  mode?: Mode;
  principal?: Principal;
  context: JsonObject;
  session?: string;
  /** What the task is told of the conversation before it: a masked text for each turn. */
  history?: string[];
  /** The key under which its placeholders are kept, where it shares those of an earlier task of its session. */
  vault?: string;
  /** The task whose placeholders it copied, as formats 1 and 2 did for each turn. */
  base?: string;
  /** Its goal came from someone whom the backend doesn't vouch for. */
  untrusted?: boolean;
  /** Those that it began with: the session's, and then its request's. */
  attachments?: StoredAttachment[];
  priority?: number;
  interactive?: boolean;
  /** As the request stated it. */
  approvePlan?: boolean;
  limits: Limits;
  budgets: Budget[];
  /** Milliseconds since the epoch, as is `deadline`. */
  startedAt: number;
  deadline?: number;
  order?: Omit<WorkOrderInput, 'goal' | 'inputs'>;
  /** The parent of its spans, and the root task's session. Absent where it is not traced. */
  trace?: TraceContext & { session?: string };
}

/** An open task's latest plan, and how far the task had come when it got it. */
export interface Checkpoint extends TaskSnapshot {
  /** A model wrote the plan. */
  byModel?: boolean;
}

interface TaskPlace {
  root: string;
  /** It has recorded its ending. */
  closed: boolean;
}

export class Tasks {
  private readonly recent = new LRUCache<string, TaskRecord>({ max: 2_000, maxSize: 32_000_000 });

  constructor(private readonly db: Kysely<Database>) {}

  async put(record: TaskRecord, checkpoint?: Checkpoint): Promise<void> {
    const json = JSON.stringify(record);
    const changed = { record: json, checkpoint: checkpoint && JSON.stringify(checkpoint) };
    await this.db
      .insertInto('tasks')
      .values({
        key: record.key,
        root: record.root,
        task_id: record.taskId,
        started_at: record.startedAt,
        ...changed,
        ...ownerColumns(record),
      })
      .onConflict((conflict) => conflict.column('key').doUpdateSet(changed))
      .execute();
    this.recent.set(record.key, record, { size: json.length });
  }

  async get(key: string): Promise<TaskRecord | undefined> {
    const cached = this.recent.get(key);
    if (cached) return cached;
    const row = await this.db.selectFrom('tasks').select('record').where('key', '=', key).executeTakeFirst();
    if (!row) return undefined;
    const record: TaskRecord = JSON.parse(row.record);
    this.recent.set(key, record, { size: row.record.length });
    return record;
  }

  /** The latest task with this workflow ID. */
  async find(taskId: string): Promise<{ record: TaskRecord; snapshot?: TaskSnapshot } | undefined> {
    const row = await this.db
      .selectFrom('tasks')
      .select(['record', 'snapshot'])
      .where('task_id', '=', taskId)
      .orderBy('started_at', 'desc')
      .limit(1)
      .executeTakeFirst();
    return row && { record: JSON.parse(row.record), snapshot: row.snapshot ? JSON.parse(row.snapshot) : undefined };
  }

  /** As `find`, and cheap enough to poll. */
  async locate(taskId: string): Promise<TaskPlace | undefined> {
    return (await this.locateAll([taskId])).get(taskId);
  }

  async locateAll(taskIds: string[]): Promise<Map<string, TaskPlace>> {
    const rows = await this.db
      .selectFrom('tasks')
      .select((query) => ['task_id', 'root', query('snapshot', 'is not', null).as('closed')])
      .where('task_id', 'in', taskIds)
      .orderBy('started_at')
      .execute();
    const places = new Map(rows.map(({ task_id, root, closed }) => [task_id, { root, closed: Boolean(closed) }]));
    return new Map(
      taskIds.flatMap((id) => {
        const place = places.get(withoutNul(id) as string);
        return place ? [[id, place]] : [];
      }),
    );
  }

  clearCache(): void {
    this.recent.clear();
  }

  async getCheckpoint(key: string): Promise<Checkpoint | undefined> {
    const row = await this.db.selectFrom('tasks').select('checkpoint').where('key', '=', key).executeTakeFirst();
    return row?.checkpoint ? JSON.parse(row.checkpoint) : undefined;
  }

  /** With `onlyFirst`, one that is there stays. */
  async saveCheckpoint(key: string, checkpoint: Checkpoint, { onlyFirst = false } = {}): Promise<void> {
    await this.db
      .updateTable('tasks')
      .set({ checkpoint: JSON.stringify(checkpoint) })
      .where('key', '=', key)
      .$if(onlyFirst, (query) => query.where('checkpoint', 'is', null))
      .execute();
  }

  /** The tasks that an earlier release left open, and that no worker has woken yet. */
  async *awaitingHandover(): AsyncGenerator<TaskRecord> {
    // A literal, so that the planner can use the partial index.
    const marked = this.db.selectFrom('tasks').select(['key', 'record']).where('handover', '=', sql.lit(1));
    for (let after: string | undefined = ''; after !== undefined; await nextTurn()) {
      const rows: { key: string; record: string }[] = await marked
        .where('key', '>', after)
        .orderBy('key')
        .limit(100)
        .execute();
      for (const { record } of rows) yield JSON.parse(record);
      after = rows.at(-1)?.key;
    }
  }

  async clearHandover(key: string): Promise<void> {
    await this.db.updateTable('tasks').set({ handover: null }).where('key', '=', key).execute();
  }

  close(key: string, snapshot: TaskSnapshot): Promise<void> {
    return saveSnapshot(this.db, key, snapshot);
  }

  /** As `close`, and wakes the task's followers in the same commit. */
  closeAndAnnounce(record: TaskRecord, snapshot: TaskSnapshot): Promise<void> {
    return withLock(this.db, record.root, async (transaction) => {
      await saveSnapshot(transaction, record.key, snapshot);
      await appendEnd(transaction, record);
    });
  }
}

async function saveSnapshot(db: Kysely<Database>, key: string, snapshot: TaskSnapshot): Promise<void> {
  const changed = { snapshot: JSON.stringify(snapshot), checkpoint: null, handover: null };
  await db.updateTable('tasks').set(changed).where('key', '=', key).execute();
}
