import type { Json } from '../../core/json.js';

/** One chunk of the AI SDK's UI message stream. */
export type Chunk = { type: string } & Record<string, Json | undefined>;
export type Write = (chunk: Chunk) => void;

const headers = {
  'content-type': 'text/event-stream',
  'x-vercel-ai-ui-message-stream': 'v1',
  // These two keep compression middleware and nginx from holding pieces back.
  'cache-control': 'no-store, no-transform',
  'x-accel-buffering': 'no',
};

/** A response of server-sent events. `produce` must not reject, and its signal fires when the client has left. */
export function eventStream(
  request: Request,
  keepAliveMs: number,
  produce: (write: Write, signal: AbortSignal) => Promise<void>,
): Response {
  const cancelled = new AbortController();
  // Some servers abort the request, and others only cancel the body.
  const left = AbortSignal.any([request.signal, cancelled.signal]);
  const encoder = new TextEncoder();
  const body = new ReadableStream<Uint8Array>({
    start(controller) {
      const send = (line: string): void => {
        if (!left.aborted) controller.enqueue(encoder.encode(`${line}\n\n`));
      };
      const keepAlive = setInterval(() => send(': keep-alive'), Math.min(keepAliveMs, 2 ** 31 - 1));
      void produce((chunk) => send(`data: ${JSON.stringify(chunk)}`), left).finally(() => {
        clearInterval(keepAlive);
        // A request's signal follows its server's only while the request is reachable, so it is used here.
        if (!request.signal.aborted) send('data: [DONE]');
        if (!cancelled.signal.aborted) controller.close();
      });
    },
    cancel: () => cancelled.abort(),
  });
  return new Response(body, { headers });
}
