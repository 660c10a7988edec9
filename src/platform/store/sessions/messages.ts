import type { Kysely } from 'kysely';
import type { SessionMessage, TurnRecord } from '../../../core/conversation.js';
import { digest } from '../../digest.js';
import { statement, withLock } from '../database/dialect.js';
import { type Owner, ownerKey, type SessionOwner, sessionKey } from '../owners.js';
import type { Database } from '../schema.js';
import type { Store } from '../store.js';
import type { TaskRecord } from '../tasks/tasks.js';
import type { StoredAttachment } from '../values/files.js';

/** Its text is masked. */
export interface StoredMessage extends SessionMessage {
  /** It came from someone whom the backend doesn't vouch for. */
  untrusted?: boolean;
  fromUser?: boolean;
  attachments?: StoredAttachment[];
  /** On the first message of a task that has been pruned: what its log and its ledger said last. */
  turn?: TurnRecord;
}

type Taker = Pick<TaskRecord, 'root' | 'agent' | 'principal' | 'session' | 'dryRun'>;

const selectLastNumber = statement((db, { root }: { root: string }) =>
  db
    .selectFrom('messages')
    .select(({ fn }) => fn.max('number').as('number'))
    .where('root', '=', root),
);

const selectOfTask = statement((db, { root, from }: { root: string; from: number }) =>
  db.selectFrom('messages').select('message').where('root', '=', root).where('number', '>=', from).orderBy('position'),
);

/** How many messages have reached the root task since it began. Call it under the root's lock to act on the answer. */
export async function countMessages(db: Kysely<Database>, root: string): Promise<number> {
  return (await selectLastNumber(db, { root }))[0]?.number ?? 0;
}

/** What users and agents have said, by session. A task without a session is a conversation of its own. */
export class Messages {
  constructor(private readonly db: Kysely<Database>) {}

  /** Adds a message once. With `numbered`, it gets the task's next number. Returns where the ID first arrived. */
  add(
    task: Taker,
    message: StoredMessage,
    { numbered = false } = {},
  ): Promise<{ root: string; number: number; isNew: boolean }> {
    const { root, agent, principal, session, dryRun } = task;
    const owner = { agent, principal: principal?.id };
    const conversation = session === undefined || dryRun ? root : sessionKey({ ...owner, session });
    const key = keyOf(conversation, message);
    return withLock(this.db, root, async (transaction) => {
      const known = await transaction
        .selectFrom('messages')
        .select(['root', 'number'])
        .where('key', '=', key)
        .executeTakeFirst();
      if (known) return { ...known, isNew: false };
      const number = numbered ? (await countMessages(transaction, root)) + 1 : 0;
      const row = { key, conversation, owner: ownerKey(owner), root, number, message: JSON.stringify(message) };
      await transaction.insertInto('messages').values(row).execute();
      return { root, number, isNew: true };
    });
  }

  async find(session: SessionOwner, id: string): Promise<StoredMessage | undefined> {
    const key = keyOf(sessionKey(session), { id, role: 'user' });
    const row = await this.db.selectFrom('messages').select('message').where('key', '=', key).executeTakeFirst();
    return row && JSON.parse(row.message);
  }

  /** The user's latest message, whose task is the only one of the session that `send` may find open. */
  async latest(session: SessionOwner): Promise<StoredMessage | undefined> {
    const rows = await this.of(session).orderBy('position', 'desc').limit(10).execute();
    return rows.map((row): StoredMessage => JSON.parse(row.message)).find(({ role }) => role === 'user');
  }

  async page(
    session: SessionOwner,
    after: number,
    limit: number,
  ): Promise<{ position: number; root: string; message: StoredMessage }[]> {
    const rows = await this.of(session).where('position', '>', after).orderBy('position').limit(limit).execute();
    return rows.map((row) => ({ ...row, message: JSON.parse(row.message) }));
  }

  async keepTurn(turn: TurnRecord): Promise<void> {
    const rows = this.db.selectFrom('messages').select(['key', 'message']).where('root', '=', turn.key);
    const first = await rows.orderBy('position').limit(1).executeTakeFirst();
    if (!first) return;
    const message = JSON.stringify({ ...JSON.parse(first.message), turn });
    await this.db.updateTable('messages').set({ message }).where('key', '=', first.key).execute();
  }

  /** The messages of one root task, oldest first. With `numbered`, only those that a model must see. */
  async ofTask(root: string, { numbered = false } = {}): Promise<StoredMessage[]> {
    return (await selectOfTask(this.db, { root, from: Number(numbered) })).map((row) => JSON.parse(row.message));
  }

  private of(session: SessionOwner) {
    return this.db
      .selectFrom('messages')
      .select(['position', 'root', 'message'])
      .where('conversation', '=', sessionKey(session));
  }
}

/** With the role, so that a user can't take the ID of an answer. */
function keyOf(conversation: string, { id, role }: Pick<StoredMessage, 'id' | 'role'>): string {
  return digest(conversation, role, id);
}

/** One ended task of a session, as later tasks are told of it. All of it is masked. */
export interface SessionTurn {
  /** What the user said, what the tools found and did, and the answer. */
  lines: string[];
  /** For each line that has a result, the line without it, for when room is short. Empty for any other. */
  briefs?: string[];
  /** The key under which the placeholders of the lines are kept. */
  root?: string;
  /** The key of placeholders that were copied to there, as format 2 did for each turn. */
  base?: string;
  untrusted?: boolean;
  attachments?: StoredAttachment[];
}

/** Older turns are still listed by `messages`, but no model is told of them. */
const maxTurnsRead = 1_000;

/** The ended tasks of one session. */
export class Turns {
  private readonly db: Kysely<Database>;
  private readonly key: { owner: string; session: string };

  constructor(store: Store, session: SessionOwner) {
    this.db = store.db;
    this.key = { owner: ownerKey(session), session: sessionKey(session) };
  }

  async add(task: string, at: number, turn: SessionTurn): Promise<void> {
    const row = { task, at, summary: JSON.stringify(turn), ...this.key };
    await this.db
      .insertInto('turns')
      .values(row)
      .onConflict((conflict) => conflict.column('task').doUpdateSet(row))
      .execute();
  }

  /** Oldest first. */
  async list(): Promise<SessionTurn[]> {
    const rows = this.db
      .selectFrom('turns')
      .select('summary')
      .where((where) => where.and(this.key));
    const latest = await rows.orderBy('at', 'desc').limit(maxTurnsRead).execute();
    return latest.reverse().map(({ summary }) => JSON.parse(summary));
  }
}

/** Forgets every session of an owner, and returns how many turns they had. */
export async function forgetTurns(store: Store, owner: Owner): Promise<number> {
  await store.db.deleteFrom('messages').where('owner', '=', ownerKey(owner)).where('number', '=', 0).execute();
  // An open task still counts its numbered messages.
  const open = store.db.selectFrom('tasks').select('key').where('snapshot', 'is', null);
  await store.db.deleteFrom('messages').where('owner', '=', ownerKey(owner)).where('root', 'not in', open).execute();
  const result = await store.db.deleteFrom('turns').where('owner', '=', ownerKey(owner)).executeTakeFirst();
  return Number(result.numDeletedRows);
}
