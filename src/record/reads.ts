// The reads of the store that clients make, in their own process or through a worker.
import { infoOf } from '../core/attachments.js';
import type { ReadName, RecordReads, TaskRef } from '../core/contracts/record.js';
import { YnuoError } from '../core/errors.js';
import { sumUsage } from '../core/tenants.js';
import { originalsForReader } from '../platform/redaction/for-reader.js';
import { seal } from '../platform/redaction/sealed.js';
import { refuseOtherContext } from '../platform/store/session-context.js';
import type { Store } from '../platform/store/store.js';
import { usageByOwner } from '../platform/store/usage.js';
import { readAudit } from './audit.js';
import { consoleReads } from './console.js';
import { controls } from './controls.js';
import { followLogs } from './follow-logs.js';
import { agentsWithTasks, findTask, listAsking, listTasks } from './task-lists.js';
import { foldTask, readResult } from './task-state.js';
import { traceCall } from './trace-call.js';

type InputOf<Name extends ReadName> = Parameters<RecordReads[Name]>[0];

export interface Reader {
  store: Store;
  signal: AbortSignal;
  /** How much of a value one reply may hold. */
  pageChars: number;
}

/** At up to six bytes a character in a payload, this stays below Temporal's limit. */
export const charsInPayload = 250_000;

export const reads: { [Name in ReadName]: (reader: Reader, input: InputOf<Name>) => ReturnType<RecordReads[Name]> } = {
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
    const known = await agentsWithTasks(reader.store.db);
    const agent = input.agent ?? (known.length === 1 ? known[0] : undefined);
    return agent !== undefined && known.includes(agent) ? readMessagesOf(reader, { ...input, agent }) : null;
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

export async function readMessagesOf(
  { store, pageChars }: Omit<Reader, 'signal'>,
  { agent, session, principal, context, after }: InputOf<'readMessages'> & { agent: string },
): ReturnType<RecordReads['readMessages']> {
  if (context) await refuseOtherContext(store.db, { agent, session, principal, context });
  const rows = await store.messages.page({ agent, session, principal: principal?.id }, after);
  let chars = 0;
  const fitting = rows.filter(({ message }, index) => {
    chars += message.text.length + 200 + (message.attachments?.length ?? 0) * 500;
    return index === 0 || chars <= pageChars;
  });
  // A task that was given only a plan has no words.
  const messages = fitting.flatMap(({ message: { untrusted: _, fromUser: __, attachments, ...message } }) =>
    message.text ? [{ ...message, ...(attachments && { attachments: attachments.map(infoOf) }) }] : [],
  );
  const isLast = fitting.length === rows.length && rows.length < 500;
  return { messages, next: isLast ? undefined : fitting.at(-1)?.position };
}
