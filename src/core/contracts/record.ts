// What can be read of the store. A client that has the store calls these itself, and any other has a worker call them.
import type { SessionKey, SessionMessage, SessionSummary, StreamPart, TurnRecord } from '../conversation.js';
import type { Json } from '../json.js';
import type { Labels } from '../labels.js';
import type { TaskResult, TaskStatus } from '../task.js';
import type { UsageTotals } from '../tenants.js';
import type { AuditReads } from './audit.js';
import type { Sealed } from './common.js';
import type { ConsoleReads } from './console.js';
import type { Controls, UsageFilter } from './controls.js';

/** Earlier releases let an ID be used again. Without `key`, it means the latest task that had it. */
export interface TaskRef {
  taskId: string;
  key?: string;
}

/** The task that an ID belongs to. Only one that Ynuo's client started, with format 3, has a `requestHash`. */
export interface UsedId {
  key: string;
  requestHash?: string;
  isPruned?: true;
}

export interface RecordedTask extends Required<TaskRef> {
  namespace: string;
  taskQueue: string;
  agent: string;
  /** The principal's ID. */
  principal?: string;
  permissions?: string[];
  session?: string;
  labels?: Labels;
  dryRun?: true;
  /** The digest of its principal, permissions and context. */
  caller: string;
  /** Its start. */
  goal: string;
  /** For a sub-agent's task: the ID of the root task. */
  rootTaskId?: string;
  /** Milliseconds since the epoch, as is `at`. */
  startedAt: number;
  /** Absent while it is open, and where it was stopped from outside. Earlier releases didn't record the run. */
  ending?: { status: TaskResult['status']; at: number; runId?: string };
}

/** `after` is the place of the last task of the page before: when it ended or else began, and its key. */
export interface RecordFilter {
  namespace: string;
  principal?: string;
  agent?: string;
  labels?: Labels;
  /** Dry runs in place of real tasks. */
  dryRun?: boolean;
  after?: { at: number; key: string };
}

/** Where one follower is in a task's log. */
export interface LogCursor extends TaskRef {
  after: number;
  /** With the pieces of the answer. */
  text: boolean;
  /** The follower has had a piece, so the next ones may wait for others. */
  hasText?: boolean;
}

export interface LogPage {
  /** Of its cursor. */
  index: number;
  parts: StreamPart[];
  /** The page is full, and the log goes on. */
  more?: boolean;
  /** The task has recorded its result, and nothing is left to read. */
  ended?: boolean;
}

/** What the ledger and the log know of a task, with the rest of its result where it has recorded one. */
export type StoredResult = Pick<TaskResult, 'steps' | 'effects' | 'effectsOmitted' | 'usage'> & Partial<TaskResult>;

/** A turn lists the calls that needed approval, and those of these tools. Without `tools`, it lists none. */
export interface CallsWanted {
  tools?: string[];
}

export interface RecordReads extends Controls, AuditReads, ConsoleReads {
  findTask(input: TaskRef): Promise<RecordedTask | null>;
  findUsedId(input: { namespace: string; taskId: string }): Promise<UsedId | null>;
  /** Root tasks, the latest first. */
  /** With `session`, it leaves out most tasks of other sessions. */
  listTasks(input: RecordFilter & { session?: string; limit: number }): Promise<RecordedTask[]>;
  /** The root tasks that may have open requests, the latest first. */
  listAsking(input: RecordFilter): Promise<RecordedTask[]>;
  readStatus(input: TaskRef): Promise<{ status: TaskStatus; serial: number } | null>;
  /** With `wasStopped`, a result that is there belongs to a run before a reset. */
  readResult(input: TaskRef & { wasStopped?: boolean }): Promise<StoredResult | null>;
  /** The effects of a recorded result, with what the ledger has learnt since. */
  readLatestEffects(input: TaskRef): Promise<TaskResult['effects'] | null>;
  /** Waits up to `waitFor` milliseconds for news of one of the logs, and then up to `gather` for more. */
  followLogs(input: { cursors: LogCursor[]; waitFor: number; gather?: number }): Promise<LogPage[]>;
  /** A piece of an artifact's JSON text. */
  readArtifact(input: TaskRef & { ref: string; offset: number }): Promise<{ text: string; more: boolean }>;
  /** A piece of the JSON text that lists the values behind these placeholders, encrypted for `readerKey`. */
  readOriginals(
    input: TaskRef & { placeholders: string[]; readerKey: string; offset: number },
  ): Promise<{ sealed: Sealed; more: boolean }>;
  /** Nothing where the store can't tell which agent is meant, or has no task of it. */
  readMessages(
    input: SessionKey & { context?: object; after: number; turns?: CallsWanted },
  ): Promise<{ messages: SessionMessage[]; turns: TurnRecord[]; next?: number } | null>;
  readTurn(input: TaskRef & CallsWanted): Promise<TurnRecord | null>;
  /** The latest first. Nothing where `readMessages` gives nothing. */
  listSessions(
    input: Omit<SessionKey, 'session'> & { context?: object; limit: number },
  ): Promise<SessionSummary[] | null>;
  readUsage(input: UsageFilter): Promise<UsageTotals>;
}

export type ReadName = keyof RecordReads;

export type Read = <Name extends ReadName>(
  name: Name,
  input: Parameters<RecordReads[Name]>[0],
  signal?: AbortSignal,
) => ReturnType<RecordReads[Name]>;

/** Puts a stored value together from its pieces. */
export async function readValue(read: Read, task: TaskRef, ref: string): Promise<Json> {
  let json = '';
  for (let more = true; more; ) {
    const piece = await read('readArtifact', { ...task, ref, offset: json.length });
    json += piece.text;
    more = piece.more;
  }
  return JSON.parse(json);
}
