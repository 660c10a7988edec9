import type { Principal } from '../../core/task.js';
import { digest } from '../digest.js';

/** Whose memory a row is. Tasks without a principal share a scope of their own. */
export interface Owner {
  agent: string;
  principal?: string;
}

export function ownerKey({ agent, principal }: Owner): string {
  return JSON.stringify([agent, principal ?? null]);
}

export function ownerFrom(key: string): Owner {
  const [agent, principal] = JSON.parse(key);
  return principal === null ? { agent } : { agent, principal };
}

export interface SessionOwner extends Owner {
  session: string;
}

interface OwnedTask {
  agent: string;
  principal?: Principal;
  session?: string;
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
export function ownerColumns(record: OwnedTask): { owner: string; principal: string; session: string | null } {
  const [principal, session] = [record.principal?.id, sessionOf(record)];
  return {
    owner: ownerKey({ agent: record.agent, principal }),
    principal: principalKey(principal),
    session: session ? sessionKey(session) : null,
  };
}
