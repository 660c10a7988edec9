import type { Kysely } from 'kysely';
import type { Value } from '../../../core/contracts/common.js';
import type { EventClaim } from '../../../core/contracts/waits.js';
import { digest } from '../../digest.js';
import { withLock } from '../database/dialect.js';
import type { Database } from '../schema.js';

/** What other systems have sent to a root task or its sub-agents. An event is kept whether or not anything waits. */
export class OutsideEvents {
  constructor(private readonly db: Kysely<Database>) {}

  async add(root: string, { name, id, value }: { name: string; id: string; value: Value }): Promise<void> {
    await this.db
      .insertInto('outside_events')
      .values({ key: digest(root, name, id), root, name: digest(name), value: JSON.stringify(value) })
      .onConflict((conflict) => conflict.column('key').doNothing())
      .execute();
  }

  /** For each claim, the event that its taker already has, or else the oldest that nobody has. */
  take(root: string, claims: EventClaim[]): Promise<(Value | null)[]> {
    const wanted = claims.map(({ name, taker }) => ({ name: digest(name), taker: digest(root, name, taker) }));
    return withLock(this.db, root, async (transaction) => {
      const rows = await transaction
        .selectFrom('outside_events')
        .select(['position', 'name', 'taker', 'value'])
        .where('root', '=', root)
        .where(
          'name',
          'in',
          wanted.map(({ name }) => name),
        )
        .where((row) =>
          row('taker', 'is', null).or(
            'taker',
            'in',
            wanted.map(({ taker }) => taker),
          ),
        )
        .orderBy('position')
        .execute();
      const values: (Value | null)[] = [];
      for (const { name, taker } of wanted) {
        const row = rows.find((row) => row.taker === taker) ?? rows.find((row) => row.name === name && !row.taker);
        if (row && !row.taker) {
          row.taker = taker;
          await transaction.updateTable('outside_events').set({ taker }).where('position', '=', row.position).execute();
        }
        values.push(row ? JSON.parse(row.value) : null);
      }
      return values;
    });
  }
}
