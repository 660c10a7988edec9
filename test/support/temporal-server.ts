import { spawn } from 'node:child_process';
import { choosePorts, devServerArguments, stopDevServer, waitUntilListening } from '../../src/server/dev-server.js';
import { findTemporalCli } from '../../src/server/find-cli.js';

/** Settings with which a worker's first poll finds a query that has waited for it. */
export const onePartition = ['Read', 'Write'].map((kind) => `matching.numTaskqueue${kind}Partitions=1`);

/** A real Temporal server on a free loopback port, in memory unless it is given a file. */
export async function startTemporal({ port = 0, databaseFile = undefined, settings = [], isFair = true } = {}) {
  const ports = port ? { port } : await choosePorts({ port: 0, uiPort: 0 });
  const extra = settings.flatMap((setting) => ['--dynamic-config-value', setting]);
  const args = [...devServerArguments({ port: ports.port, databaseFile }, isFair), ...extra];
  const child = spawn(await findTemporalCli(), args, { stdio: ['ignore', 'pipe', 'pipe'] });
  await waitUntilListening(child, ports.port);
  return { address: `127.0.0.1:${ports.port}`, port: ports.port, child, stop: () => stopDevServer(child) };
}
