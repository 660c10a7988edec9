import { spawn } from 'node:child_process';
import { Client } from '@temporalio/client';
import { openConnection } from '../../dist/server/connection.js';
import { choosePorts, devServerArguments, stopDevServer, waitUntilListening } from '../../dist/server/dev-server.js';
import { findTemporalCli } from '../../dist/server/find-cli.js';
import { historyBytes } from './commands.mjs';

/** The server suggests continue-as-new past this too. About twenty activities make that many events. */
const historyEvents = 160;

/** A Temporal server in memory, and a client of it. */
export async function startServer() {
  const { port } = await choosePorts({ port: 0, uiPort: 0 });
  const settings = [
    `limit.historyCount.suggestContinueAsNew=${historyEvents}`,
    `limit.historySize.suggestContinueAsNew=${historyBytes}`,
    // With the default of four, much of the server's work is to pass tasks between partitions.
    'matching.numTaskqueueReadPartitions=1',
    'matching.numTaskqueueWritePartitions=1',
  ].flatMap((setting) => ['--dynamic-config-value', setting]);
  // Ynuo's own setting spends processor time to save a step some milliseconds. Here it is the time that is short.
  const usual = devServerArguments({ port }).map((text) => text.replace(/(?<=transferProcessorMaxPollRPS=)\d+/, '40'));
  const child = spawn(await findTemporalCli(), [...usual, ...settings], {
    stdio: ['ignore', 'pipe', 'pipe'],
    env: { ...process.env, GOGC: '400' },
  });
  const kill = () => child.kill('SIGKILL');
  process.on('exit', kill);
  await waitUntilListening(child, port);
  const address = `127.0.0.1:${port}`;
  // A page of a history can pass gRPC's default of 4 MB.
  const connection = openConnection({ address, channelArgs: { 'grpc.max_receive_message_length': -1 } });
  return {
    address,
    temporal: new Client({ connection }),
    async stop() {
      await connection.close();
      await stopDevServer(child);
      process.off('exit', kill);
    },
  };
}
