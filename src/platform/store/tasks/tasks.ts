import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Kysely, sql, type Updateable } from 'kysely';
import { LRUCache } from 'lru-cache';
import type { TaskSnapshot } from '../../../core/contracts/activities.js';
import type { Value } from '../../../core/contracts/common.js';
import type { Budget, WorkOrderInput } from '../../../core/contracts/orders.js';
import type { TaskRef, UsedId } from '../../../core/contracts/record.js';
import type { JsonObject } from '../../../core/json.js';
import type { Limits } from '../../../core/limits.js';
import type { Mode } from '../../../core/plans/plan.js';
import type { Principal, TaskResult } from '../../../core/task.js';
import type { TraceContext } from '../../../core/trace-context.js';
import { digest } from '../../digest.js';
import { unindexed, withLock, withoutNul } from '../database/dialect.js';
import { appendEnd, type EventOwner } from '../log/events.js';
import { ownerColumns, refuseOtherContext } from '../owners.js';
import type { Database } from '../schema.js';
import type { StoredAttachment } from '../values/files.js';
import { removeRequests } from './requests.js';
import { addLabels, nameColumns, troubledColumn } from './task-columns.js';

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
  /** As in its memo, where Ynuo's client started it. */
  requestHash?: string;
  /** Empty where the caller gave a plan alone. */
  goal: string;
  inputs: JsonObject;
  mode?: Mode;
  principal?: Principal;
  context: JsonObject;
  session?: string;
  /** What else a root task's request stated. Read it with `recordedRequest`. Formats 1 and 2 didn't keep it. */
  asked?: Value;
  /** As the root task's request stated them. */
  labels?: Record<string, string>;
  /** For a dry run and its sub-agents: names the dry runs that count toward caps and keys together. */
  dryRun?: string;
  /** What the task is told of the conversation before it: a masked text for each turn. */
  history?: string[];
  /** The key under which its placeholders are kept, where it shares those of an earlier task of its session. */
  vault?: string;
  /** The task whose placeholders it copied, as formats 1 and 2 did for each turn. */
  base?: string;
  /** These two are as the root task's request stated them. */
  untrusted?: boolean;
  fromUser?: boolean;
  /** An earlier task of its session had untrusted content, of which its models are told. */
  sessionUntrusted?: boolean;
  /** For a rerun: the key of the task that it goes back to, through any other reruns. */
  rerunOf?: string;
  /** Its caller has confirmed that writes are made again. */
  isRerunConfirmed?: boolean;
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
export type Checkpoint = TaskSnapshot;

interface TaskPlace {
  key: string;
  root: string;
  /** It has recorded its result, and has not been reset since. */
  hasResult: boolean;
}

/** What is kept of a pruned task's ID. */
export function idDigest({ namespace, taskId }: Pick<TaskRecord, 'namespace' | 'taskId'>): string {
  return digest('task', namespace, taskId);
}

export class Tasks {
  private readonly recent = new LRUCache<string, TaskRecord>({ max: 2_000, maxSize: 32_000_000 });

  constructor(private readonly db: Kysely<Database>) {}

  /** The console names and finds the task by `scrubbedGoal`. */
  async put(record: TaskRecord, checkpoint?: Checkpoint, scrubbedGoal = ''): Promise<void> {
    const json = JSON.stringify(record);
    const changed = { record: json, checkpoint: checkpoint && JSON.stringify(checkpoint) };
    // No other task must find a dry run in its session or its family of reruns.
    const isDryRun = record.dryRun !== undefined;
    const owner = ownerColumns(isDryRun ? { ...record, session: undefined } : record);
    const insert = async (db: Kysely<Database>): Promise<void> => {
      if (record.labels) await addLabels(db, record.root, record.labels);
      await db
        .insertInto('tasks')
        .values({
          key: record.key,
          root: record.root,
          task_id: record.taskId,
          started_at: record.startedAt,
          namespace: record.namespace,
          agent: record.agent,
          rerun_of: isDryRun ? null : record.rerunOf,
          dry_run: isDryRun ? 1 : null,
          listed_at: record.path === '' ? record.startedAt : null,
          ...nameColumns(record, scrubbedGoal, checkpoint?.steps),
          ...changed,
          ...owner,
        })
        .onConflict((conflict) => conflict.column('key').doUpdateSet(changed))
        .execute();
    };
    // Of two contexts that begin a session together, one gets it.
    if (owner.session && owner.context)
      await withLock(this.db, owner.session, async (transaction) => {
        await refuseOtherContext(transaction, record);
        await insert(transaction);
      });
    else await (record.labels ? withLock(this.db, record.root, insert) : insert(this.db));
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

  /** The task with this key, or else the latest with this workflow ID. */
  async find(taskId: string, key?: string): Promise<{ record: TaskRecord; snapshot?: TaskSnapshot } | undefined> {
    const row = await this.db
      .selectFrom('tasks')
      .select(['record', 'snapshot'])
      .where(key === undefined ? 'task_id' : 'key', '=', key ?? taskId)
      .orderBy('started_at', 'desc')
      .limit(1)
      .executeTakeFirst();
    return row && { record: JSON.parse(row.record), snapshot: row.snapshot ? JSON.parse(row.snapshot) : undefined };
  }

  /** As `find`, and cheap enough to poll. */
  async locate(taskId: string, key?: string): Promise<TaskPlace | undefined> {
    return (await this.locateAll([{ taskId, key }]))[0];
  }

  async locateAll(tasks: TaskRef[]): Promise<(TaskPlace | undefined)[]> {
    const rows = await this.db
      .selectFrom('tasks')
      .select((query) => ['task_id', 'key', 'root', query('ending', 'is not', null).as('hasResult')])
      .where(
        'task_id',
        'in',
        tasks.map(({ taskId }) => taskId),
      )
      .orderBy('started_at')
      .execute();
    const [byId, byKey] = [new Map<unknown, TaskPlace>(), new Map<string, TaskPlace>()];
    for (const { task_id, key, root, hasResult } of rows) {
      const place = { key, root, hasResult: Boolean(hasResult) };
      byId.set(task_id, place);
      byKey.set(key, place);
    }
    return tasks.map(({ taskId, key }) => (key === undefined ? byId.get(withoutNul(taskId)) : byKey.get(key)));
  }

  /** The reruns that go back to this task. */
  async reruns(key: string): Promise<string[]> {
    const rows = await this.db.selectFrom('tasks').select('key').where('rerun_of', '=', key).execute();
    return rows.map((row) => row.key);
  }

  /** That of an earlier release has only what its log told. */
  async getResult(key: string): Promise<Partial<TaskResult> | undefined> {
    const row = await this.db.selectFrom('tasks').select('result').where('key', '=', key).executeTakeFirst();
    return row?.result ? JSON.parse(row.result) : undefined;
  }

  /** The latest task that had this ID. `prune` moves a task from the first table to the second, so that is the order. */
  async findUsedId(id: Pick<TaskRecord, 'namespace' | 'taskId'>): Promise<UsedId | undefined> {
    const kept = await this.db
      .selectFrom('tasks')
      .select(['key', 'namespace', 'record'])
      .where('task_id', '=', id.taskId)
      .orderBy('started_at', 'desc')
      .execute();
    const row = kept.find(({ namespace }) => namespace === id.namespace);
    if (row) return { key: row.key, requestHash: (JSON.parse(row.record) as TaskRecord).requestHash };
    const pruned = await this.db
      .selectFrom('pruned_tasks')
      .select(['root', 'request_hash'])
      .where('id_digest', '=', idDigest(id))
      .executeTakeFirst();
    return pruned && { key: pruned.root, requestHash: pruned.request_hash ?? undefined, isPruned: true };
  }

  async wasPruned(key: string): Promise<boolean> {
    const row = await this.db.selectFrom('pruned_tasks').select('root').where('root', '=', key).executeTakeFirst();
    return row !== undefined;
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

  /** For a task that was terminated, and so has no result. */
  async close(key: string, snapshot: TaskSnapshot): Promise<void> {
    await withLock(this.db, key, async (transaction) => {
      const closed = {
        ...closedWith(snapshot),
        stopped_at: sql<number>`coalesce(stopped_at, ${Date.now()})`,
        troubled: 1,
      };
      await transaction.updateTable('tasks').set(closed).where('key', '=', key).execute();
      await removeRequests(transaction, key);
    });
  }

  /** For a root task that Temporal closed at that time, or no longer has. A reset since then has opened it again. */
  noteStopped(task: EventOwner, at = Date.now()): Promise<void> {
    const { root } = task;
    return withLock(this.db, root, async (transaction) => {
      const resets = transaction.selectFrom('events').select('at').where('root', '=', root).where('type', '=', 'reset');
      if (await resets.where(unindexed('at'), '>=', at).executeTakeFirst()) return;
      const unended = transaction.updateTable('tasks').where('key', '=', root).where('ending', 'is', null);
      await unended.set({ stopped_at: at, asked_at: null, troubled: 1 }).execute();
      await removeRequests(transaction, root);
      await appendEnd(transaction, task);
    });
  }

  /** Wakes the task's followers in the same commit. */
  finish(record: TaskRecord, snapshot: TaskSnapshot, result: TaskResult, runId: string): Promise<void> {
    const at = Date.now();
    const ended = {
      ...closedWith(snapshot),
      ending: JSON.stringify({ status: result.status, at, runId }),
      result: JSON.stringify(result),
      listed_at: record.path === '' ? at : null,
      troubled: troubledColumn(result),
      stopped_at: null,
    };
    return withLock(this.db, record.root, async (transaction) => {
      await transaction.updateTable('tasks').set(ended).where('key', '=', record.key).execute();
      if (record.path === '') await removeRequests(transaction, record.root);
      await appendEnd(transaction, record);
    });
  }
}

function closedWith(snapshot: TaskSnapshot): Updateable<Database['tasks']> {
  return { snapshot: JSON.stringify(snapshot), checkpoint: null, handover: null, asked_at: null };
}
