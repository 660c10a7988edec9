import { Socket } from 'node:net';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import type { McpCaller } from './caller-tasks.js';
import { logError } from './failures.js';
import { createServer, type Service } from './server.js';

/** Serves one client on the descriptor that `relayToChild` has opened. Resolves when the client has gone. */
export function serveOnStdio(service: Service, caller: McpCaller, channel: number): Promise<void> {
  const socket = new Socket({ fd: channel });
  const transport = new StdioServerTransport(socket, socket);
  serveStdio(() => createServer(service, () => caller), { transport, onerror: logError });
  const { onmessage, onclose } = transport;
  transport.onmessage = (message) => {
    // A client may start a process only to ask for its versions, and kill it. That one must not take up any task.
    if (!('method' in message && message.method === 'server/discover')) service.ready().catch(() => {});
    onmessage?.(message);
  };
  return new Promise((resolve) => {
    transport.onclose = () => {
      onclose?.();
      resolve();
    };
  });
}
