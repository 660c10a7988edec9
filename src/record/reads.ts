// The reads of the store that clients make, in their own process or through a worker.
import type { ReadName, RecordReads, TaskRef } from '../core/contracts/record.js';
import { YnuoError } from '../core/errors.js';
import { sumUsage } from '../core/tenants.js';
import { seal } from '../platform/redaction/sealed.js';
import { originalsForReader } from '../platform/redaction/vault.js';
import { readTurnRecord } from '../platform/store/sessions/turn-record.js';
import type { Store } from '../platform/store/store.js';
import { usageByOwner } from '../platform/store/tasks/decisions.js';
import { readAudit, traceCall } from './audit.js';
import { consoleReads } from './console.js';
import { controls } from './controls.js';
import { followLogs } from './follow-logs.js';
import { listSessionsOf, readMessagesOf } from './sessions.js';
import { agentsWithTasks, findTask, listAsking, listTasks } from './task-lists.js';
import { foldTask, readLatestEffects, readResult } from './task-state.js';

export type InputOf<Name extends ReadName> = Parameters<RecordReads[Name]>[0];

/** The functions that serve these reads. */
export type Served<Names extends ReadName> = {
  [Name in Names]: (reader: Reader, input: InputOf<Name>) => ReturnType<RecordReads[Name]>;
};

export interface Reader {
  store: Store;
  signal: AbortSignal;
  /** How much of a value one reply may hold. */
  pageChars: number;
}

/** At up to six bytes a character in a payload, this stays below Temporal's limit. */
export const charsInPayload = 250_000;

export const reads: Served<ReadName> = {
  ...controls,
  ...consoleReads,
  findTask: async ({ store }, task) => (await findTask(store.db, task)) ?? null,
  findUsedId: async ({ store }, id) => (await store.tasks.findUsedId(id)) ?? null,
  listTasks: ({ store }, filter) => listTasks(store.db, filter),
  listAsking: ({ store }, filter) => listAsking(store.db, filter),
  readAudit: ({ store, pageChars }, input) => readAudit(store, input, pageChars),
  traceCall: ({ store }, { requestId }) => traceCall(store, requestId),
  async readStatus({ store }, task) {
    const fold = await foldTask(store, task);
    return fold ? { status: fold.status(), serial: fold.serial } : null;
  },
  readResult: ({ store }, task) => readResult(store, task),
  readLatestEffects: ({ store }, task) => readLatestEffects(store, task),
  followLogs: ({ store, signal }, input) => followLogs(store, input, charsInPayload, signal),
  async readArtifact({ store, pageChars }, { ref, offset, ...task }) {
    const end = offset + pageChars;
    const { text, length } = await store.artifacts.getText(ref, await rootOf(store, task), offset, end);
    return { text, more: end < length };
  },
  async readOriginals({ store, pageChars }, { placeholders, readerKey, offset, ...task }) {
    const originals = await originalsForReader(store, await rootOf(store, task), placeholders);
    const [json, end] = [JSON.stringify(originals), offset + pageChars];
    return { sealed: seal(json.slice(offset, end), readerKey), more: end < json.length };
  },
  async readMessages(reader, input) {
    const agent = await findKnownAgent(reader.store, input.agent);
    return agent === undefined ? null : readMessagesOf(reader, { ...input, agent });
  },
  async readTurn({ store }, { taskId, key, tools }) {
    const place = await store.tasks.locate(taskId, key);
    return (place && (await readTurnRecord(store.db, place.root, tools))) ?? null;
  },
  async listSessions({ store }, input) {
    const agent = await findKnownAgent(store, input.agent);
    return agent === undefined ? null : listSessionsOf(store, { ...input, agent });
  },
  readUsage: async ({ store }, filter) => sumUsage(await usageByOwner(store.db, filter)),
};

async function rootOf(store: Store, task: TaskRef): Promise<string> {
  const found = await store.tasks.locate(task.taskId, task.key);
  if (found) return found.root;
  throw new YnuoError(
    'task_not_in_store',
    `The store has no task "${task.taskId}". It has been pruned, or YNUO_DATABASE_URL or YNUO_HOME names another store.`,
  );
}

async function findKnownAgent(store: Store, name?: string): Promise<string | undefined> {
  const known = await agentsWithTasks(store.db);
  return known.find((agent) => (name === undefined ? known.length === 1 : agent === name));
}
