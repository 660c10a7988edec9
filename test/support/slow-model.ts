import { once } from 'node:events';
import { createServer } from 'node:http';
import { listenOnLoopback } from './loopback.js';

/** A model whose reply the test writes piece by piece. */
export async function slowModel(write) {
  let requests = 0;
  const server = createServer(async (request, response) => {
    await once(request.resume(), 'end');
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const event = (choice) => response.write(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`);
    requests += 1;
    await write((content) => event({ delta: { content } }), response, requests);
    event({ delta: {}, finish_reason: 'stop' });
    response.end('data: [DONE]\n\n');
  });
  const { origin } = await listenOnLoopback(server);
  return { name: 'slow', apiKey: 'none', baseURL: `${origin}/v1` };
}
