import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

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
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { calls, url: `http://127.0.0.1:${server.address().port}` };
}
