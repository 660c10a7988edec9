import { readFileSync, realpathSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Reason } from '../core/errors.js';

export interface Ports {
  port: number;
  uiPort: number;
}

/** What a keeper leaves for others to find it by. It may be stale: only the keeper's greeting is proof. */
export interface ServerState {
  keeperPort: number;
  keeperPid: number;
  serverPid?: number;
  ports?: Ports;
}

/** What a keeper sends to a lease's holder, as lines of JSON after its greeting. */
export type KeeperMessage = { note: string } | { ready: Ports } | { failed: Reason };

type ServerFile = 'state.json' | 'keeper.lock' | 'temporal.db' | 'server.log';

export function serverFolder(home: string): string {
  return join(home, 'server');
}

export function serverFile(home: string, name: ServerFile): string {
  return join(serverFolder(home), name);
}

/** Names the folder, so that neither a stranger on a reused port nor the keeper of a copied folder passes. */
export function greetingFor(home: string): string {
  return JSON.stringify({ ynuo: realpathSync(home) });
}

export function readState(home: string): ServerState | undefined {
  try {
    return JSON.parse(readFileSync(serverFile(home, 'state.json'), 'utf8')) ?? undefined;
  } catch {
    return undefined;
  }
}

export function writeState(home: string, state: ServerState): void {
  const file = serverFile(home, 'state.json');
  writeFileSync(`${file}.new`, JSON.stringify(state));
  renameSync(`${file}.new`, file);
}
