import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { listenOnLoopback } from '../support/loopback.js';

/**
 * The other side of the tools in `agents.mjs`. It outlives the workers, so its `calls` are what really happened.
 * A call stays `running` until `answer` is done with it, even if its caller has died.
 */
export async function startService(answer) {
  const calls = [];
  const server = createServer(async (request, response) => {
    const sent = await json(request).catch(() => undefined);
    if (!sent) return;
    const call = { ...sent, at: Date.now(), running: true };
    calls.push(call);
    call.atOnce = calls.filter(({ running }) => running).length;
    const reply = await answer(call);
    call.running = false;
    response.end(JSON.stringify(reply ?? null));
  });
  const { origin } = await listenOnLoopback(server);
  return { calls, url: origin };
}
