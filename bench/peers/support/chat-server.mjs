// A Chat Completions server that writes at a set pace. A client that doesn't stream waits for the last token.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { decodeGenerator, encode } from 'gpt-tokenizer';

/** The pieces of a text, each with the tokens that it takes. A character may take several. */
const piecesOf = (text) => [...decodeGenerator(encode(text))].map((piece) => [piece, encode(piece).length]);

/** A reply as the deltas of a stream, each with its tokens. */
function deltasOf({ text = '', calls = [] }) {
  return [
    ...piecesOf(text).map(([content, tokens]) => [{ content }, tokens]),
    ...calls.flatMap(({ index, id, type, function: { name, arguments: args } }) => [
      [{ tool_calls: [{ index, id, type, function: { name, arguments: '' } }] }, encode(name).length],
      ...piecesOf(args).map(([piece, tokens]) => [{ tool_calls: [{ index, function: { arguments: piece } }] }, tokens]),
    ]),
  ];
}

/**
 * `answer(body)` gives `{ text, toolCalls }` or `{ refusal }`, and `pace()` gives `modelMs` until the first token and `tokenMs` for each.
 * Its `onPiece` is told of each piece that is sent, and when the request came. `exchanges` has each request's body and the tokens of its reply.
 */
export async function startChatServer(answer, pace) {
  const exchanges = [];
  let serial = 0;

  async function respond(request, response) {
    const body = await json(request);
    // Times count from here, so that neither the script's work nor a late timer adds up.
    const began = performance.now();
    const { modelMs = 0, tokenMs = 0, onPiece } = pace();
    const after = async (tokens) => {
      const left = began + modelMs + tokens * tokenMs - performance.now();
      if (left > 0) await sleep(left);
    };
    const id = `reply-${serial++}`;
    const { text, toolCalls, refusal } = await answer(body);
    if (refusal) return response.writeHead(refusal.status, refusal.headers).end('{"error":{"message":"Slow down."}}');
    const calls = toolCalls?.map(({ name, args }, index) => ({
      index,
      id: `${id}-${index}`,
      type: 'function',
      function: { name, arguments: args },
    }));
    const deltas = deltasOf({ text, calls });
    const outputTokens = deltas.reduce((sum, [, tokens]) => sum + tokens, 0);
    exchanges.push({ body, outputTokens });
    const inputTokens = Math.ceil(JSON.stringify([body.tools, body.messages]).length / 4);
    const usage = {
      prompt_tokens: inputTokens,
      completion_tokens: outputTokens,
      total_tokens: inputTokens + outputTokens,
    };
    const ending = { index: 0, finish_reason: calls ? 'tool_calls' : 'stop' };
    const head = { id, model: body.model };

    if (!body.stream) {
      await after(outputTokens);
      const choices = [{ ...ending, message: { role: 'assistant', content: text ?? '', tool_calls: calls } }];
      response.writeHead(200, { 'content-type': 'application/json' });
      return response.end(JSON.stringify({ ...head, object: 'chat.completion', choices, usage }));
    }
    const send = (chunk) =>
      response.write(`data: ${JSON.stringify({ ...head, object: 'chat.completion.chunk', ...chunk })}\n\n`);
    await after(0);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    send({ choices: [{ index: 0, delta: { role: 'assistant' } }] });
    let written = 0;
    for (const [delta, tokens] of deltas) {
      written += tokens;
      await after(written);
      send({ choices: [{ index: 0, delta }] });
      onPiece?.(delta.content, began);
    }
    send({ choices: [{ ...ending, delta: {} }], usage });
    response.end('data: [DONE]\n\n');
  }

  // A 400 is not retried, so the job fails at once with the script's own message.
  const server = createServer((request, response) =>
    respond(request, response).catch(({ message }) => {
      if (!response.headersSent) response.writeHead(400, { 'content-type': 'application/json' });
      response.end(JSON.stringify({ error: { message: `The script failed: ${message}` } }));
    }),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    exchanges,
    close() {
      server.closeAllConnections();
      return new Promise((resolve) => server.close(resolve));
    },
  };
}
