import type { Kysely } from 'kysely';
import { digest } from '../digest.js';
import { type Owner, ownerKey } from './owners.js';
import type { Database } from './schema.js';
import type { Store } from './store.js';

const maxTurns = 5;

/** The last turns of one session, each as a summary. */
export class Turns {
  private readonly db: Kysely<Database>;
  private readonly sessionKey: { owner: string; session: string };

  constructor(store: Store, owner: Owner, session: string) {
    this.db = store.db;
    this.sessionKey = { owner: ownerKey(owner), session: digest(ownerKey(owner), session) };
  }

  async add(task: string, at: number, summary: string): Promise<void> {
    const row = { task, at, summary: JSON.stringify(summary), ...this.sessionKey };
    await this.db
      .insertInto('turns')
      .values(row)
      .onConflict((conflict) => conflict.column('task').doUpdateSet(row))
      .execute();
    await this.db
      .deleteFrom('turns')
      .where((where) => where.and(this.sessionKey))
      .where('task', 'not in', this.latest().select('task'))
      .execute();
  }

  /** Oldest first. */
  async list(): Promise<string[]> {
    const rows = await this.latest().select('summary').execute();
    return rows.reverse().map((row) => JSON.parse(row.summary));
  }

  private latest() {
    return this.db
      .selectFrom('turns')
      .where((where) => where.and(this.sessionKey))
      .orderBy('at', 'desc')
      .limit(maxTurns);
  }
}

/** Forgets every session of an owner, and returns how many turns they had. */
export async function forgetTurns(store: Store, owner: Owner): Promise<number> {
  const result = await store.db.deleteFrom('turns').where('owner', '=', ownerKey(owner)).executeTakeFirst();
  return Number(result.numDeletedRows);
}
