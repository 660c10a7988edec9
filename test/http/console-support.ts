import { once } from 'node:events';
import { serve as listen } from '@hono/node-server';
import { onTestFinished } from 'vitest';

/** Serves a Fetch API handler on loopback until the test ends, and returns the port. */
export async function portOf(fetch) {
  const server = listen({ fetch, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false });
  await once(server, 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return server.address().port;
}
