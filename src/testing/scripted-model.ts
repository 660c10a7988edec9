import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { isIdle } from '../agent/react/executor-prompt.js';
import { messageOf } from '../core/errors.js';
import { asText } from '../core/json.js';
import type { ModelConfig } from '../platform/model/config.js';

/** The body of a Chat Completions request. */
interface ChatBody {
  model: string;
  messages: { role: string; content: string | null; [field: string]: unknown }[];
  tools?: { function: { name: string; description: string; parameters: unknown } }[];
  response_format?: { type: string; json_schema?: { name: string; schema: unknown; strict?: boolean } };
  stream?: boolean;
  [field: string]: unknown;
}

export interface ScriptedRequest {
  body: ChatBody;
  /** The contents of all messages, joined. */
  text: string;
  /** The name of the structured reply that is asked for. */
  schemaName?: string;
  /** The tools on offer. `read_result` and `give_up` are listed once they are of use, and `body.tools` always has them. */
  toolNames: string[];
}

interface ScriptedMessage {
  text?: string;
  json?: unknown;
  /** `args` as a string is sent as it is, so it can be malformed. */
  toolCalls?: { name: string; args?: unknown; id?: string }[];
  /** Further fields of the message, such as `reasoning_content`. */
  fields?: Record<string, unknown>;
  finishReason?: string;
  /** Default: one token for four characters. */
  usage?: { input: number; output: number };
}

export type ScriptedReply =
  string | ScriptedMessage | { status: number; body?: unknown; headers?: Record<string, string> };

export type Script =
  ScriptedReply[] | ((request: ScriptedRequest, index: number) => ScriptedReply | Promise<ScriptedReply>);

export interface ScriptedModel {
  /** Give this to an agent as its `model`. */
  config: ModelConfig;
  /** The base URL, for `OPENAI_BASE_URL`. */
  url: string;
  requests: ScriptedRequest[];
  close(): Promise<void>;
}

/** Starts an OpenAI-compatible server on loopback that answers from a script. */
export async function scriptedModel(script: Script): Promise<ScriptedModel> {
  const requests: ScriptedRequest[] = [];

  async function answer(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!incoming.url?.endsWith('/chat/completions')) throw new Error(`it serves only chat, not ${incoming.url}`);
    const request = describeRequest((await json(incoming)) as ChatBody);
    const index = requests.push(request) - 1;
    const reply = typeof script === 'function' ? await script(request, index) : script[index];
    if (reply === undefined) throw new Error(`it has no reply for request ${index + 1}`);
    if (typeof reply === 'string') sendMessage(response, request, index, { text: reply });
    else if ('status' in reply) send(response, reply.status, reply.body ?? '', reply.headers);
    else sendMessage(response, request, index, reply);
  }

  const server = createServer((incoming, response) => {
    // A 400 is not retried, so the task fails at once with the script's own message.
    answer(incoming, response).catch((error) =>
      send(response, 400, { error: { code: 'script_failed', message: `The script failed: ${messageOf(error)}` } }),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return {
    config: { name: 'scripted', baseURL: url },
    url,
    requests,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

/** A message with images or PDFs is a list of parts. */
function wordsOf(content: unknown): string {
  return Array.isArray(content) ? content.flatMap(({ text }) => text ?? []).join('\n') : asText(content ?? '');
}

function describeRequest(body: ChatBody): ScriptedRequest {
  const text = body.messages.map((message) => wordsOf(message.content)).join('\n');
  const offers = (body.tools ?? []).map((tool) => tool.function);
  return {
    body,
    text,
    schemaName: body.response_format?.json_schema?.name,
    toolNames: offers.filter((offer) => !isIdle(offer, text)).map(({ name }) => name),
  };
}

function send(response: ServerResponse, status: number, body: unknown, headers?: Record<string, string>): void {
  const text = asText(body);
  response.setHeader('content-type', 'application/json').writeHead(status, headers).end(text);
}

function sendMessage(response: ServerResponse, { body }: ScriptedRequest, index: number, reply: ScriptedMessage): void {
  if (!['text', 'json', 'toolCalls', 'fields'].some((key) => key in reply)) {
    throw new Error('a reply is a string, { json }, { text, toolCalls } or { status, body }');
  }
  const content = reply.json === undefined ? (reply.text ?? '') : JSON.stringify(reply.json);
  const calls = reply.toolCalls?.map(({ name, args = {}, id }, position) => ({
    index: position,
    id: id ?? `call_${index}_${position}`,
    type: 'function',
    function: { name, arguments: asText(args) },
  }));
  const message = { role: 'assistant', ...reply.fields, tool_calls: calls };
  const ending = { index: 0, finish_reason: reply.finishReason ?? (calls?.length ? 'tool_calls' : 'stop') };
  const tokensIn = (...parts: unknown[]): number => Math.ceil(JSON.stringify(parts).length / 4);
  const { input, output } = reply.usage ?? {
    input: tokensIn(body.messages, body.tools),
    output: tokensIn(content, calls),
  };
  const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
  const head = { id: `scripted-${index}`, model: body.model };

  if (!body.stream) {
    send(response, 200, {
      ...head,
      object: 'chat.completion',
      choices: [{ ...ending, message: { ...message, content } }],
      usage,
    });
    return;
  }
  const pieces = (content.match(/.{1,16}/gsu) ?? []).map((piece) => ({
    choices: [{ index: 0, delta: { content: piece } }],
  }));
  const chunks = [...pieces, { choices: [{ ...ending, delta: message }], usage }];
  const events = chunks.map((chunk) => JSON.stringify({ ...head, object: 'chat.completion.chunk', ...chunk }));
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const event of events) response.write(`data: ${event}\n\n`);
  response.end('data: [DONE]\n\n');
}
