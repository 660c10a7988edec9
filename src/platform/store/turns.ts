import type { Kysely } from 'kysely';
import type { StoredAttachment } from './files.js';
import { type Owner, ownerKey, type SessionOwner, sessionKey } from './owners.js';
import type { Database } from './schema.js';
import type { Store } from './store.js';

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
