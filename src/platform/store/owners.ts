import { type RawBuilder, sql } from 'kysely';
import type { Principal } from '../../core/task.js';
import { contextKey, digest } from '../digest.js';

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

export interface OwnedTask {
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
