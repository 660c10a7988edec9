import type { Records } from './records.js';

/** What the console and the command line need of a client beyond its public methods. */
export interface ClientConnection {
  records: Records;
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

export function recordsOf(client: object): Records {
  return (connectionOf(client) as ClientConnection).records;
}
