import type { Client } from '@temporalio/client';

/** What the console needs of a client beyond its public methods. */
export interface ClientConnection {
  temporal: Client;
  /** The front page of the Temporal UI, without a closing slash. */
  uiUrl?: string;
}

/** Registered, because a bundler may have given a program two copies of this module. */
const key = Symbol.for('ynuo.connection');

export function connectionField(connection: ClientConnection): object {
  return { [key]: connection };
}

export function connectionOf(owner: object): ClientConnection | undefined {
  return Reflect.get(owner, key);
}
