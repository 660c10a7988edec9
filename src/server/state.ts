import { readFileSync, realpathSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Reason } from '../core/errors.js';

export interface Ports {
  port: number;
  uiPort: number;
}

/** How to find the supervisor, which the file calls `keeper`. It may be stale: only the handshake proves it alive. */
interface ServerState {
  keeperPort: number;
  keeperPid: number;
  serverPid?: number;
  ports?: Ports;
}

/** What a supervisor sends to a lease's holder, as lines of JSON after the handshake. */
export type SupervisorMessage = { note: string } | { ready: Ports } | { failed: Reason };

type ServerFile = 'state.json' | 'keeper.lock' | 'supervisor.lock' | 'supervisor.mjs' | 'temporal.db' | 'server.log';

export function serverFolder(home: string): string {
  return join(home, 'server');
}

export function serverFile(home: string, name: ServerFile): string {
  return join(serverFolder(home), name);
}

/** Names the folder, to rule out another program on a reused port and the supervisor of a copied folder. */
export function handshakeFor(home: string): string {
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
