import { type Kysely, type RawBuilder, sql } from 'kysely';
import { YnuoError } from '../../core/errors.js';
import { quote } from '../../core/suggest.js';
import type { Principal } from '../../core/task.js';
import { contextKey, digest } from '../digest.js';
import type { Database } from './schema.js';

/** Whose memory a row is. */
export interface Owner {
  agent: string;
  principal?: string;
  /** A digest, which divides the notes and templates of tasks without a principal. An empty context has none. */
  context?: string;
}

export function ownerKey({ agent, principal, context }: Owner): string {
  return JSON.stringify(context === undefined ? [agent, principal ?? null] : [agent, null, { context }]);
}

export function ownerFrom(key: string): Owner {
  const [agent, principal, scope] = JSON.parse(key);
  return principal === null ? { agent, ...scope } : { agent, principal };
}

/** Formats 1 and 2 didn't note the context of a note or template, so every context still reads theirs. */
export function isReadableBy(owner: Owner): RawBuilder<boolean> {
  const own = sql<boolean>`owner = ${ownerKey(owner)}`;
  if (owner.context === undefined) return own;
  return sql<boolean>`(${own} or (owner = ${ownerKey({ agent: owner.agent })} and undivided = 1))`;
}

/** The rows of this agent, principal or both, in every context. */
export function belongsTo({ agent, principal }: Partial<Owner>): RawBuilder<boolean> {
  if (agent !== undefined && principal !== undefined) return sql`owner = ${ownerKey({ agent, principal })}`;
  // An owner's key is JSON, inside whose texts no quote is bare. SQLite's `like` would ignore case.
  const text = (part: string): RawBuilder<string> => sql`cast(${part} as text)`;
  if (principal !== undefined) {
    const ending = text(`,${JSON.stringify(principal)}]`);
    return sql`substr(owner, length(owner) - length(${ending}) + 1) = ${ending}`;
  }
  const start = text(agent === undefined ? '' : `[${JSON.stringify(agent)},`);
  return sql`substr(owner, 1, length(${start})) = ${start}`;
}

export interface SessionOwner extends Owner {
  session: string;
}

interface OwnedTask {
  agent: string;
  principal?: Principal;
  session?: string;
  context?: object;
}

export function sessionOf({ agent, principal, session }: OwnedTask): SessionOwner | undefined {
  return session === undefined ? undefined : { agent, principal: principal?.id, session };
}

export function sessionKey(owner: SessionOwner): string {
  return digest(ownerKey(owner), owner.session);
}

/** Short enough for an index, however long the ID is. */
export function principalKey(principal: string | undefined): string {
  return digest('principal', principal ?? null);
}

/** The columns by which a task is found among its principal's and its session's. */
export function ownerColumns(record: OwnedTask): {
  owner: string;
  principal: string;
  session: string | null;
  context: string | null;
} {
  const [principal, session] = [record.principal?.id, sessionOf(record)];
  return {
    owner: ownerKey({ agent: record.agent, principal }),
    principal: principalKey(principal),
    session: session ? sessionKey(session) : null,
    context: session && principal === undefined ? contextKey(record.context) : null,
  };
}

// A session without a principal belongs to one context, since nothing else tells its tenants apart.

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
