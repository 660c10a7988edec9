import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const longestHold = 4_000;

/** The other side of the tools. It holds the reply to a slow call until `release`, so that results come together. */
export async function startService() {
  /** The request ID of each time that a write was applied, by its task and key. */
  const applied = new Map();
  const swapped = [];
  const held = new Set();

  async function serve({ task, key, wanted, given, slow, action, effect, delivery, requestId, attempt }) {
    const name = `${task} ${key}`;
    const earlier = applied.get(name) ?? [];
    const isKnown = earlier.includes(requestId);
    if (action === 'reconcile') return isKnown ? { outcome: 'happened', output: key } : { outcome: 'absent' };
    if (given !== wanted) swapped.push(`${name} got ${JSON.stringify(given)} for ${wanted}`);
    if (effect === 'write' && !(isKnown && delivery === 'at-least-once')) applied.set(name, [...earlier, requestId]);
    if (slow && attempt === 1) {
      await new Promise((resolve) => {
        held.add(resolve);
        setTimeout(resolve, longestHold).unref();
      });
    }
    return key;
  }

  const server = createServer(async (request, response) => {
    // Its sender may be killed in the middle of the request.
    const call = await json(request).catch(() => undefined);
    if (call) response.end(JSON.stringify(await serve(call)));
    else response.destroy();
  });
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    swapped,
    timesApplied: (task, key) => applied.get(`${task} ${key}`)?.length ?? 0,
    release() {
      for (const reply of held) reply();
      held.clear();
    },
  };
}
