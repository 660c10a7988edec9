// A session without a principal belongs to one context, since nothing else tells its tenants apart.
import type { Kysely } from 'kysely';
import { YnuoError } from '../../core/errors.js';
import { quote } from '../../core/suggest.js';
import { type OwnedTask, ownerColumns } from './owners.js';
import type { Database } from './schema.js';

/** Goes by the latest task, because formats 1 and 2 let the tasks of a session differ. */
export async function refuseOtherContext(db: Kysely<Database>, asked: OwnedTask): Promise<void> {
  const { session, context } = ownerColumns(asked);
  if (context === null) return;
  const latestIn = (table: 'tasks' | 'pruned_tasks') =>
    db.selectFrom(table).select('context').where('session', '=', session).orderBy('started_at', 'desc').limit(1);
  const latest = (await latestIn('tasks').executeTakeFirst()) ?? (await latestIn('pruned_tasks').executeTakeFirst());
  if ((latest?.context ?? context) === context) return;
  throw new YnuoError(
    'different_context',
    `The session ${quote(asked.session ?? '')} has no principal, and belongs to another context. Give each user a principal, whose sessions are their own under any context, or choose another session name.`,
  );
}
