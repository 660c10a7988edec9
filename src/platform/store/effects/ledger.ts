import type { Kysely } from 'kysely';
import type { PinnedArguments, Stopped, ToolPolicy } from '../../../core/contracts/calls.js';
import type { Value } from '../../../core/contracts/common.js';
import type { Reason } from '../../../core/errors.js';
import type { EventBody } from '../../../core/events.js';
import { defaultSettles } from '../../../core/limits.js';
import type { Approval, Origin } from '../../../core/task.js';
import { digest } from '../../digest.js';
import { type CommitOptions, statement, takeLock, underPath, type Work, withLock } from '../database/dialect.js';
import { appendEvent, type EventOwner } from '../log/events.js';
import type { CallRow, Database } from '../schema.js';
import { countMessages } from '../sessions/messages.js';
import type { TaskRecord } from '../tasks/tasks.js';
import { findHaltForClaim, type HaltTarget } from './halts.js';
import { type Limit, markTaken, markUndoing, reserve, reserveRehearsed, type Share, setDoubt } from './reservations.js';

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
  /** Where the pinned values differ from the stated ones. */
  parsedFingerprint?: string;
  origins?: Origin[];
  /** A person approved the pinned values. */
  approved?: boolean;
  approvals?: Approval[];
  /** Its keys and amounts, which it holds while it is in force or in doubt. */
  shares?: Share[];
  /** It was not sent, and has the result of another task's write with its key, which has this request ID. */
  tookFrom?: string;
  /** For the undo of a write that has shares: that write's request ID. */
  undoes?: string;
  /** It had no effect, and a call with other values and another request ID took its place. */
  superseded?: boolean;
  /** The arguments held real values that only `args` has masked, so an undo gets them back. */
  maskedForRecord?: boolean;
  resource?: ToolPolicy['resource'];
  /** The run that sent it, or that this run continues. After a reset, reads and failed calls are sent afresh. */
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
  /** For how many milliseconds after that a write may still land. An operator's process has no tool to ask. */
  settles?: number;
  /** The next attempt waits for that deadline. */
  mayBeRunning?: boolean;
  /** Marks a change, so that a worker whose connection broke at the commit can tell whether it was saved. */
  stamp?: string;
  /** With `unknown`: the tool has started a job, whose end this event reports. */
  awaits?: { event: string; until?: number; expired?: boolean };
  failedLookups?: number;
  /** A restore took its arguments, so it can't be looked up. */
  argsLost?: boolean;
  /** The store's `replacedAt` when an attempt was last taken to be lost with a restore. */
  doubtedAt?: number;
  /** A person has said to go on without knowing the outcome. */
  skipped?: boolean;
  output?: Value;
  /** Which parts of the output were dates and the like, for `compensate` and for a replay. */
  outputTypes?: Value;
  /** The output could not be stored, so `compensate` can't have it. */
  outputLost?: boolean;
  /** The digest of the `output` schema that the output has been through. */
  outputSchema?: string;
  /** It was only rehearsed, and `output` says so. */
  hasNoResult?: true;
  /** For a dry run's write: why it would need approval, and why it would wait for a halt. */
  planned?: { approval?: string; halt?: string };
  /** Why the call failed or is unknown; with `done`, why its result was refused. */
  reason?: Reason;
  /** The call itself was at fault, not the network or the worker. */
  wrong?: boolean;
  /** Why rollback did not undo the write. */
  undo?: { status: 'applied' | 'undo_failed'; problem: string };
}

type Caller = EventOwner & Pick<TaskRecord, 'namespace'>;
type AuditEvent = EventBody;
type SaveOptions = Pick<CommitOptions, 'durable'>;

export interface ClaimOptions extends SaveOptions {
  /** A pause keeps the call from being claimed, and so do more messages than `messagesSeen`. */
  stoppable?: boolean;
  messagesSeen?: number;
  /** So does an equal write that is not among these, in the task or in a rerun of its `family`. */
  twins?: { known: string[]; family?: string };
  haltTarget?: HaltTarget;
  limits?: Limit[];
  /** For a dry run: its batch, among which alone it reserves. */
  batch?: string;
  /** For a replay. */
  now?: number;
}

/** A key or a cap leaves no room for the call. For an undo, another task has taken the write's result. */
export interface Contested {
  kind: 'contested';
}

export type Claimed = LedgerEntry | Stopped | Contested | ResourceBusy | undefined;

/** Other calls are using all of the resource, or an equal write has just been claimed. */
export interface ResourceBusy {
  kind: 'busy';
}

const entryColumns = ['entry', 'version', 'sequence'] as const;

function entryOf({ entry, version, sequence }: Pick<CallRow, (typeof entryColumns)[number]>): LedgerEntry {
  return Object.assign(JSON.parse(entry), { version, sequence });
}

const selectCall = statement((db, { requestId }: { requestId: string }) =>
  db.selectFrom('calls').select(entryColumns).where('request_id', '=', requestId),
);

const selectHolds = statement((db, { root }: { root: string }) =>
  db.selectFrom('holds').select('path').where('root', '=', root).where('held', '=', 1),
);

const selectRunning = statement((db, { resource, now, except }: { resource: string; now: number; except: string }) =>
  db
    .selectFrom('calls')
    .select(entryColumns)
    .where('resource', '=', resource)
    .where('busy_until', '>', now)
    .where('request_id', '!=', except),
);

const upsertCall = statement((db, row: CallRow) => {
  const { request_id, root, path, fingerprint, parsed_fingerprint, began } = row;
  const { effect, state, version, sequence, resource, busy_until, entry } = row;
  const changed = { effect, state, version, sequence, resource, busy_until, entry };
  return db
    .insertInto('calls')
    .values({ request_id, root, path, fingerprint, parsed_fingerprint, began, ...changed })
    .onConflict((conflict) => conflict.column('request_id').doUpdateSet(changed));
});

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
    const [row] = await selectCall(this.db, { requestId });
    return row && entryOf(row);
  }

  /**
   * Saves a change together with its audit entry, or neither.
   * Returns nothing where the call has changed since `entry.version` was read (0 for a new call).
   */
  save(
    task: Caller,
    entry: LedgerEntry,
    event: AuditEvent,
    options: SaveOptions = {},
  ): Promise<LedgerEntry | undefined> {
    return this.change(task, (transaction) => saveIn(transaction, task, entry, event), options);
  }

  /** As `save` for an attempt that is about to be sent, unless it is stopped or its resource has no room. */
  claim(task: Caller, entry: LedgerEntry, event: AuditEvent, options: ClaimOptions = {}): Promise<Claimed> {
    const { root, path } = task;
    const { stoppable, messagesSeen, twins, haltTarget, limits = [], batch, now } = options;
    const claimIn: Work<Claimed> = async (transaction) => {
      if (stoppable && (await selectHolds(transaction, { root })).some((hold) => path.startsWith(hold.path)))
        return { kind: 'held' };
      if (stoppable && messagesSeen !== undefined) {
        const messages = await countMessages(transaction, root);
        if (messages > messagesSeen) return { kind: 'overtaken', messages };
      }
      const halt = haltTarget && (await findHaltForClaim(transaction, haltTarget));
      if (halt) return { kind: 'blocked', ...halt, isInDoubt: entry.uncertain || undefined };
      if (twins) {
        if (twins.family) await takeLock(transaction, digest('reruns', twins.family));
        const found = await twinsIn(transaction, root, entry, twins.family);
        if (found.some(({ requestId }) => !twins.known.includes(requestId))) return { kind: 'busy' };
      }
      if (entry.resource && !(await hasRoom(transaction, task, entry.requestId, entry.resource)))
        return { kind: 'busy' };
      const { requestId, shares, undoes, version } = entry;
      if (batch && (await reserveRehearsed(transaction, root, { batch, requestId, limits })))
        return { kind: 'contested' };
      if (!shares && !undoes) return saveIn(transaction, task, entry, event);
      // An attempt that another has overtaken must leave the reservations alone.
      if (((await selectCall(transaction, { requestId }))[0]?.version ?? 0) !== version) return undefined;
      const isRefused = undoes
        ? !(await markUndoing(transaction, undoes))
        : await reserve(transaction, requestId, shares ?? [], { limits, isInDoubt: true, isNew: version === 0, now });
      return isRefused ? { kind: 'contested' } : writeEntry(transaction, task, entry, event);
    };
    return this.change(task, claimIn, options);
  }

  /** As `save` for a call that takes the result of the write which holds its key, unless that no longer does. */
  take(task: Caller, entry: LedgerEntry, event: AuditEvent, scope: string): Promise<LedgerEntry | undefined> {
    const takeIn: Work<LedgerEntry | undefined> = async (transaction) =>
      (await markTaken(transaction, entry.tookFrom ?? '', scope)) ? saveIn(transaction, task, entry, event) : undefined;
    return this.change(task, takeIn, {});
  }

  /** The calls of a root task and its sub-agents that have completed since `after`, in that order. */
  async completedAfter(root: string, after: number): Promise<LedgerEntry[]> {
    const calls = this.calls(root).where('effect', 'in', ['read', 'write']).where('sequence', '>', after);
    return (await calls.where('state', '=', 'done').orderBy('sequence').execute()).map(entryOf);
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
  async list(
    root: string,
    path: string,
    effects: CallRow['effect'][],
    states?: CallRow['state'][],
  ): Promise<LedgerEntry[]> {
    const rows = await this.calls(root)
      .where('effect', 'in', effects)
      .$if(states !== undefined, (query) => query.where('state', 'in', states ?? []))
      .where(underPath(path))
      .orderBy('sequence')
      .orderBy('began')
      .execute();
    return rows.map(entryOf);
  }

  /** The completed writes with this tool and these arguments that are still in force. */
  async writesLike(root: string, fingerprint: string): Promise<LedgerEntry[]> {
    const rows = await this.calls(root)
      .select(['effect', 'began'])
      .where('fingerprint', '=', fingerprint)
      .where('state', '=', 'done')
      .execute();
    return rows
      .filter((row) => row.effect === 'write')
      .sort((a, b) => a.began - b.began)
      .map(entryOf);
  }

  twinsOf(root: string, write: LedgerEntry, family?: string): Promise<Twin[]> {
    return twinsIn(this.db, root, write, family);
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
    return this.db.selectFrom('calls').select(entryColumns).where('root', '=', root);
  }

  private change<T>({ root }: Caller, work: Work<T>, { durable }: SaveOptions): Promise<T> {
    return withLock(this.db, root, work, { shared: true, durable });
  }
}

type Twin = LedgerEntry & { root: string };

const selectTwins = statement((db, { root, stated, parsed }: Record<'root' | 'stated' | 'parsed', string>) => {
  const calls = db.selectFrom('calls').select(entryColumns).where('root', '=', root);
  const alike = [stated, parsed];
  return calls.where('fingerprint', 'in', alike).union(calls.where('parsed_fingerprint', 'in', alike));
});

/** The other writes with the same tool and values that are in force or may be, also in `family` and its reruns. */
async function twinsIn(db: Kysely<Database>, root: string, write: LedgerEntry, family?: string): Promise<Twin[]> {
  const { requestId, fingerprint: stated, parsedFingerprint: parsed = stated } = write;
  const reruns = family ? await db.selectFrom('tasks').select('key').where('rerun_of', '=', family).execute() : [];
  const twins: Twin[] = [];
  for (const key of new Set([root, family ?? root, ...reruns.map((rerun) => rerun.key)]))
    for (const row of await selectTwins(db, { root: key, stated, parsed })) twins.push({ ...entryOf(row), root: key });
  return twins.filter(
    (twin) => twin.requestId !== requestId && twin.effect === 'write' && (twin.state === 'done' || isInDoubt(twin)),
  );
}

/** The entries of 0.1.0 and 0.2.0 have no `settles`. */
export function mayLandUntil({ deadline, settles = defaultSettles }: LedgerEntry): number {
  return deadline + settles;
}

/** The write may have happened, and nothing says whether it did. */
export function isInDoubt({ state, uncertain }: LedgerEntry): boolean {
  return state === 'sent' || state === 'unknown' || (state === 'retrying' && uncertain);
}

function resourceKey({ namespace }: Caller, name: string): string {
  return digest('resource', namespace, name);
}

/**
 * A resource's workflow decides whose turn it is, but forgets the running calls when it is terminated. So the limit is
 * checked here too, and where tools or deploys disagree on it, the lowest holds.
 */
async function hasRoom(
  transaction: Kysely<Database>,
  task: Caller,
  requestId: string,
  { name, limit }: { name: string; limit: number },
): Promise<boolean> {
  const resource = resourceKey(task, name);
  // Always after the root task's lock, and before those of reservations.
  await takeLock(transaction, resource);
  const others = await selectRunning(transaction, { resource, now: Date.now(), except: requestId });
  return others.length < limit && others.every((row) => others.length < (entryOf(row).resource?.limit ?? limit));
}

/** An attempt that was lost may still be at work until its deadline. */
function occupancy(task: Caller, entry: LedgerEntry): Pick<CallRow, 'resource' | 'busy_until'> {
  const { resource, state, mayBeRunning, deadline } = entry;
  const isRunning = state === 'sent' || (mayBeRunning && state !== 'done' && state !== 'undone');
  return resource && isRunning
    ? { resource: resourceKey(task, resource.name), busy_until: Math.ceil(deadline) }
    : { resource: null, busy_until: null };
}

export function callEventKey(requestId: string, version: number): string {
  return `call:${requestId}:${version}`;
}

/** Keeps the call's reservations in step with it, in the same transaction. */
export async function saveIn(
  transaction: Kysely<Database>,
  task: Caller,
  entry: LedgerEntry,
  event: AuditEvent,
): Promise<LedgerEntry | undefined> {
  const saved = await writeEntry(transaction, task, entry, event);
  const { requestId, shares, undoes, state } = entry;
  if (!saved || !(shares || undoes)) return saved;
  const inDoubt = isInDoubt(entry);
  // A key stays in doubt from the claim of its write's undo until that write is marked as undone.
  if (undoes) await setDoubt(transaction, undoes, inDoubt || state === 'done');
  else if (state !== 'done' && !inDoubt) await reserve(transaction, requestId, []);
  // A write that was taken to be absent may still turn out to have happened. Once it has, only its undo changes its rows.
  else if (!entry.sequence && (await setDoubt(transaction, requestId, inDoubt)) < (shares?.length ?? 0))
    await reserve(transaction, requestId, shares ?? [], { isInDoubt: inDoubt });
  return saved;
}

async function writeEntry(
  transaction: Kysely<Database>,
  task: Caller,
  entry: LedgerEntry,
  event: AuditEvent,
): Promise<LedgerEntry | undefined> {
  const { requestId, fingerprint, effect, state, path } = entry;
  const version = entry.version + 1;
  // The event's key is unique, so logging it is what claims the version.
  // The task may have ended without knowing of this write, so the console's list must look at it.
  if (event.type === 'tool_result' && event.data.outcome === 'ok after its timeout')
    await transaction.updateTable('tasks').set({ troubled: 1 }).where('key', '=', task.root).execute();
  const position = await appendEvent(transaction, task, { ...event, key: callEventKey(requestId, version) });
  if (position === undefined) return undefined;
  // A completed write keeps its place in the order, whatever is noted on it later.
  const sequence = entry.sequence || (state === 'done' ? position : 0);
  await upsertCall(transaction, {
    request_id: requestId,
    root: task.root,
    path,
    fingerprint,
    parsed_fingerprint: entry.parsedFingerprint ?? null,
    began: position,
    effect,
    state,
    version,
    sequence,
    entry: JSON.stringify(entry),
    ...occupancy(task, entry),
  });
  return { ...entry, version, sequence };
}
