import type { Kysely, Selectable } from 'kysely';
import type { PinnedArguments, Stopped, ToolPolicy } from '../../core/contracts/calls.js';
import type { LogEntry } from '../../core/contracts/common.js';
import type { Value } from '../../core/contracts/values.js';
import type { Reason } from '../../core/errors.js';
import { withLock } from './dialect.js';
import { appendEvent, type EventOwner } from './events.js';
import { countMessages } from './messages.js';
import { underPath } from './paths.js';
import type { CallRow, Database } from './schema.js';
import type { TaskRecord } from './tasks.js';

/** One intended call, through all its attempts. Arguments and output are masked. */
export interface LedgerEntry extends Pick<CallRow, 'fingerprint' | 'effect' | 'state' | 'version' | 'sequence'> {
  requestId: string;
  /** The key of the task that made the call. */
  task: string;
  path: string;
  taskQueue: string;
  stepId: string;
  /** In a `forEach` step, the index of its item. */
  item?: number;
  tool: string;
  /** As the plan or the model stated them. */
  args: Value;
  /** What they parsed to, which is what the tool got. Format 1 lacks it. */
  pinned?: PinnedArguments;
  /** A person approved the pinned values. */
  approved?: boolean;
  /** It had no effect, and a call with other values and another request ID took its place. */
  superseded?: boolean;
  /** The arguments held real values that only `args` has masked, so an undo gets them back. */
  maskedForRecord?: boolean;
  resource?: ToolPolicy['resource'];
  /** The workflow run that sent it. After a reset, reads and failed calls are sent afresh. */
  runId: string;
  attempts: number;
  /** Attempts that the tool failed. */
  failures: number;
  /** Attempts whose worker was never heard from again. */
  lost: number;
  /** Some attempt may have had its effect. */
  uncertain: boolean;
  /** Until when the latest attempt may still be running. */
  deadline: number;
  /** The next attempt waits for that deadline. */
  mayBeRunning?: boolean;
  /** Marks a change, so that a worker whose connection broke at the commit can tell whether it was saved. */
  stamp?: string;
  /** With `unknown`: the tool has started a job, whose end this event reports. */
  awaits?: { event: string; until?: number; expired?: boolean };
  failedLookups?: number;
  /** A person has said to go on without knowing the outcome. */
  skipped?: boolean;
  output?: Value;
  /** Which parts of a write's output were dates and the like, for `compensate`. */
  outputTypes?: Value;
  /** The output could not be stored, so `compensate` can't have it. */
  outputLost?: boolean;
  /** Why the call failed or is unknown; with `done`, why its result was refused. */
  reason?: Reason;
  /** The call itself was at fault, not the network or the worker. */
  wrong?: boolean;
  /** Why rollback did not undo the write. */
  undo?: { status: 'applied' | 'undo_failed'; problem: string };
}

function entryOf(row: Selectable<CallRow>): LedgerEntry {
  return { ...JSON.parse(row.entry), version: row.version, sequence: row.sequence };
}

/** The part of an entry that describes a call before its first attempt. */
export const unsentCall = {
  state: 'retrying',
  version: 0,
  sequence: 0,
  attempts: 0,
  failures: 0,
  lost: 0,
  uncertain: false,
  deadline: 0,
} as const;

export class Ledger {
  constructor(private readonly db: Kysely<Database>) {}

  async get(requestId: string): Promise<LedgerEntry | undefined> {
    const row = await this.db.selectFrom('calls').selectAll().where('request_id', '=', requestId).executeTakeFirst();
    return row && entryOf(row);
  }

  /**
   * Saves a change together with its audit entry, or neither.
   * Returns nothing where the call has changed since `entry.version` was read (0 for a new call).
   */
  save(task: EventOwner, entry: LedgerEntry, event: Omit<LogEntry, 'key'>): Promise<LedgerEntry | undefined> {
    return withLock(this.db, task.root, (transaction) => saveIn(transaction, task, entry, event));
  }

  /** As `save`, unless a pause holds the task's writes, or there are messages that the write was chosen without. */
  saveUnlessStopped(
    task: EventOwner,
    entry: LedgerEntry,
    event: Omit<LogEntry, 'key'>,
    messagesSeen?: number,
  ): Promise<LedgerEntry | Stopped | undefined> {
    return withLock(this.db, task.root, async (transaction) => {
      const holds = transaction.selectFrom('holds').select('path').where('root', '=', task.root).where('held', '=', 1);
      if ((await holds.execute()).some(({ path }) => task.path.startsWith(path))) return { kind: 'held' };
      if (messagesSeen !== undefined) {
        const messages = await countMessages(transaction, task.root);
        if (messages > messagesSeen) return { kind: 'overtaken', messages };
      }
      return saveIn(transaction, task, entry, event);
    });
  }

  /** Holds or frees the writes of a task and its sub-agents. A change that is older than the latest is ignored. */
  async hold({ key, root, path }: Pick<TaskRecord, 'key' | 'root' | 'path'>, held: boolean, at: number): Promise<void> {
    const change = { held: Number(held), at };
    await withLock(this.db, root, (transaction) =>
      transaction
        .insertInto('holds')
        .values({ task: key, root, path, ...change })
        .onConflict((conflict) => conflict.column('task').doUpdateSet(change).where('holds.at', '<=', at))
        .execute(),
    );
  }

  /** The calls of the task at `path` and of its sub-agents: unfinished ones first, then in order of completion. */
  async list(root: string, path: string, effects: CallRow['effect'][]): Promise<LedgerEntry[]> {
    const rows = await this.calls(root)
      .where('effect', 'in', effects)
      .where(underPath(path))
      .orderBy('sequence')
      .orderBy('began')
      .execute();
    return rows.map(entryOf);
  }

  /** The completed writes with this tool and these arguments that are still in force. */
  async writesLike(root: string, fingerprint: string): Promise<LedgerEntry[]> {
    const rows = await this.calls(root).where('fingerprint', '=', fingerprint).where('state', '=', 'done').execute();
    return rows
      .filter((row) => row.effect === 'write')
      .sort((a, b) => a.began - b.began)
      .map(entryOf);
  }

  /** The first write in force that completed after `after`, or else the last that completed before `before`. */
  async nextWrite(
    root: string,
    { before, after }: { before: number; after: number },
  ): Promise<LedgerEntry | undefined> {
    const writes = this.calls(root).where('effect', '=', 'write').where('state', '=', 'done').limit(1);
    const row =
      (await writes.where('sequence', '>', after).orderBy('sequence').executeTakeFirst()) ??
      (await writes.where('sequence', '<', before).orderBy('sequence', 'desc').executeTakeFirst());
    return row && entryOf(row);
  }

  private calls(root: string) {
    return this.db.selectFrom('calls').selectAll().where('root', '=', root);
  }
}

async function saveIn(
  transaction: Kysely<Database>,
  task: EventOwner,
  entry: LedgerEntry,
  event: Omit<LogEntry, 'key'>,
): Promise<LedgerEntry | undefined> {
  const { requestId, fingerprint, effect, state, path } = entry;
  const version = entry.version + 1;
  // The event's key is unique, so logging it is what claims the version.
  const position = await appendEvent(transaction, task, { ...event, key: `call:${requestId}:${version}` });
  if (position === undefined) return undefined;
  // A completed write keeps its place in the order, whatever is noted on it later.
  const sequence = entry.sequence || (state === 'done' ? position : 0);
  const changed = { effect, state, version, sequence, entry: JSON.stringify(entry) };
  await transaction
    .insertInto('calls')
    .values({ request_id: requestId, root: task.root, path, fingerprint, began: position, ...changed })
    .onConflict((conflict) => conflict.column('request_id').doUpdateSet(changed))
    .execute();
  return { ...entry, version, sequence };
}
