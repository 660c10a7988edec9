// Reads a session's messages, and lists an owner's sessions.
import { infoOf } from '../core/attachments.js';
import type { RecordReads } from '../core/contracts/record.js';
import type { SessionMessage, SessionSummary, TurnRecord } from '../core/conversation.js';
import { clip } from '../core/json.js';
import { contextKey } from '../platform/digest.js';
import { principalKey, refuseOtherContext } from '../platform/store/owners.js';
import { readTurnRecord } from '../platform/store/sessions/turn-record.js';
import type { Store } from '../platform/store/store.js';
import type { InputOf } from './reads.js';

const rowsAtOnce = 500;
const titleChars = 80;

export async function readMessagesOf(
  { store, pageChars }: { store: Store; pageChars: number },
  { agent, session, principal, context, after, turns: wanted }: InputOf<'readMessages'> & { agent: string },
): ReturnType<RecordReads['readMessages']> {
  if (context) await refuseOtherContext(store.db, { agent, session, principal, context });
  const owner = { agent, session, principal: principal?.id };
  const rows = await store.messages.page(owner, after, rowsAtOnce);
  const messages: SessionMessage[] = [];
  const turns = new Map<string, TurnRecord | undefined>();
  let [chars, next] = [0, after];
  for (const { position, root, message: stored } of rows) {
    const { untrusted: _, fromUser: __, turn: kept, attachments, ...message } = stored;
    const turn =
      wanted && !turns.has(root) ? (kept ?? (await readTurnRecord(store.db, root, wanted.tools))) : undefined;
    chars += message.text.length + 200 + (attachments?.length ?? 0) * 500 + JSON.stringify(turn ?? '').length;
    if (messages.length > 0 && chars > pageChars) break;
    if (!turns.has(root)) turns.set(root, turn);
    messages.push({ ...message, ...(attachments && { attachments: attachments.map(infoOf) }) });
    next = position;
  }
  // Looked up afresh, or a task that has ended since its messages were read would be taken to have no answer.
  const hasMore = (await store.messages.page(owner, next, 1)).length > 0;
  return { messages, turns: [...turns.values()].flatMap((turn) => turn ?? []), next: hasMore ? next : undefined };
}

/** Walks the index of the principal's tasks. A session is kept for as long as one of its tasks is. */
export async function listSessionsOf(
  store: Store,
  { agent, principal, context, limit }: InputOf<'listSessions'> & { agent: string },
): Promise<SessionSummary[]> {
  const tasks = store.db
    .selectFrom('tasks')
    .select(['key', 'session', 'listed_at'])
    .where('principal', '=', principalKey(principal?.id))
    .where('agent', '=', agent)
    .where('session', 'is not', null)
    .$if(!principal, (query) => query.where('context', '=', contextKey(context)))
    .orderBy('listed_at', 'desc')
    .orderBy('key')
    .limit(rowsAtOnce);
  const sessions: SessionSummary[] = [];
  const seen = new Set<unknown>();
  for (let last = { at: Number.MAX_SAFE_INTEGER, key: '' }; ; ) {
    const rows = await tasks
      .where('listed_at', '<=', last.at)
      .where(({ or, eb }) => or([eb('listed_at', '<', last.at), eb('key', '>', last.key)]))
      .execute();
    for (const { key, session: digest, listed_at } of rows) {
      last = { at: Number(listed_at), key };
      const session = seen.has(digest) ? undefined : (await store.tasks.get(key))?.session;
      if (session === undefined) continue;
      seen.add(digest);
      const [first] = await store.messages.page({ agent, session, principal: principal?.id }, 0, 1);
      // Its messages have been forgotten.
      if (!first) continue;
      const title = clip(first.message.text.replace(/\s+/g, ' ').trim(), titleChars);
      sessions.push({ session, title, startedAt: first.message.at, updatedAt: new Date(last.at).toISOString() });
      if (sessions.length === limit) return sessions;
    }
    if (rows.length < rowsAtOnce) return sessions;
  }
}
