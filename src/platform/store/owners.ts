import { digest } from '../digest.js';
import type { TaskRecord } from './tasks.js';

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

export function sessionOf({
  agent,
  principal,
  session,
}: Pick<TaskRecord, 'agent' | 'principal' | 'session'>): SessionOwner | undefined {
  return session === undefined ? undefined : { agent, principal: principal?.id, session };
}

export function sessionKey(owner: SessionOwner): string {
  return digest(ownerKey(owner), owner.session);
}
