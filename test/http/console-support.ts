import { once } from 'node:events';
import { serve as listen } from '@hono/node-server';
import { onTestFinished } from 'vitest';

/** Serves a Fetch API handler on loopback until `stop` is called or the test ends. */
export async function listenOn(fetch, port = 0) {
  const server = listen({ fetch, hostname: '127.0.0.1', port, overrideGlobalObjects: false });
  await once(server, 'listening');
  const stop = () => {
    server.closeAllConnections();
    server.close();
  };
  onTestFinished(stop);
  return { port: server.address().port, stop };
}

export const portOf = async (fetch) => (await listenOn(fetch)).port;
