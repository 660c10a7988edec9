// Stand-ins for Anthropic's and Google's APIs. Each refuses what its maker documents as refused.
import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { events, rawServer } from './servers.js';

/** Looks like a secret, so that masking would change it if it could. */
export const signature = 'EqQBCkYIBxgCKkB3c2tfbGl2ZV9aVdT9x7Qm2LpR8sYh4KcN6wJf0uGe1bXo+/zA==';

const pieces = (text) => text.match(/.{1,7}/gs) ?? [];
const hasKey = (value, pattern) => new RegExp(`"(${pattern})":`).test(JSON.stringify(value ?? null));

/** A script gives `{ thinking, text, calls }`, `{ status, body, headers }`, or a text. With `cut`, a stream breaks off. */
async function standIn(script, problemOf, errorOf, write) {
  const refused = [];
  const server = await rawServer(async (response, request, index) => {
    const problem = problemOf(request);
    if (problem) refused.push(problem);
    const scripted = problem ? { status: 400, body: errorOf(problem) } : await script(request, index);
    const reply = typeof scripted === 'string' ? { text: scripted } : scripted;
    if (reply.status) response.writeHead(reply.status, reply.headers).end(JSON.stringify(reply.body));
    else response.end(write(reply, request, index));
  });
  return { ...server, refused };
}

export const anthropicError = (message, type = 'invalid_request_error') => ({
  type: 'error',
  error: { type, message },
});

function anthropicProblem({ body }) {
  const { messages, tools = [], thinking } = body;
  const blocks = messages.flatMap(({ content }) => content);
  const calls = blocks.filter(({ type }) => type === 'tool_use');
  const lastReply = messages.findLast(({ role }) => role === 'assistant')?.content ?? [];
  const problems = {
    'text content blocks must contain non-whitespace text': [...blocks, ...(body.system ?? [])].some(
      ({ type, text }) => type === 'text' && !text.trim(),
    ),
    'Unexpected role "system"': messages.some(({ role }) => role === 'system'),
    'The conversation must end with a user message': messages.at(-1).role !== 'user',
    'tool_use.id: String should match pattern': calls.some(({ id }) => !/^[\w-]+$/.test(id)),
    'unexpected tool_use_id': blocks.some((one) => one.tool_use_id && !calls.some(({ id }) => id === one.tool_use_id)),
    'tools.name: String should match pattern': tools.some(({ name }) => !/^[\w-]{1,64}$/.test(name)),
    'Requests which include tool_use blocks must define tools': calls.length > 0 && tools.length === 0,
    'temperature may only be set to 1': thinking && body.temperature !== undefined,
    'A maximum of 4 blocks with cache_control may be provided':
      JSON.stringify(body).split('"cache_control"').length > 5,
    'output_config.format.schema: not supported': hasKey(body.output_config, 'maxItems|minimum|maximum|oneOf|\\$ref'),
    'Invalid `signature` in `thinking` block': blocks.some(
      (one) => one.type === 'thinking' && one.signature !== signature,
    ),
    'Expected `thinking` or `redacted_thinking`, but found `tool_use`':
      thinking && lastReply.some(({ type }) => type === 'tool_use') && lastReply[0].type !== 'thinking',
  };
  return Object.keys(problems).find((message) => problems[message]);
}

function anthropicReply({ thinking, text, calls = [], cut, stop }, { body }, index) {
  const content = [
    ...(thinking ? [{ type: 'thinking', thinking, signature }] : []),
    ...(text ? [{ type: 'text', text }] : []),
    ...calls.map(({ name, args }, at) => ({ type: 'tool_use', id: `toolu_${index}_${at}`, name, input: args })),
  ];
  const usage = {
    input_tokens: 100,
    cache_read_input_tokens: 3_000,
    cache_creation_input_tokens: 400,
    output_tokens: 50,
  };
  const ending = { stop_reason: stop ?? (calls.length > 0 ? 'tool_use' : 'end_turn'), stop_sequence: null };
  const message = { id: `msg_${index}`, type: 'message', role: 'assistant', model: body.model, usage };
  if (!body.stream) return JSON.stringify({ ...message, content, ...ending });
  const deltasOf = {
    thinking: () => [
      ...pieces(thinking).map((piece) => ({ type: 'thinking_delta', thinking: piece })),
      { type: 'signature_delta', signature },
    ],
    text: () => pieces(text).map((piece) => ({ type: 'text_delta', text: piece })),
    tool_use: ({ input }) =>
      pieces(JSON.stringify(input)).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
  };
  return events(
    { type: 'message_start', message },
    ...content.flatMap((block, at) => [
      { type: 'content_block_start', index: at, content_block: { ...block, text: '', thinking: '', input: {} } },
      ...deltasOf[block.type](block).map((delta) => ({ type: 'content_block_delta', index: at, delta })),
      { type: 'content_block_stop', index: at },
    ]),
    ...(cut ? [] : [{ type: 'message_delta', delta: ending, usage: { output_tokens: 50 } }, { type: 'message_stop' }]),
  );
}

export async function claude(script) {
  const server = await standIn(script, anthropicProblem, anthropicError, anthropicReply);
  const anthropic = createAnthropic({ baseURL: server.config.baseURL, apiKey: 'test-key' });
  return { ...server, model: anthropic('claude-sonnet-4-5') };
}

export const googleError = (message, rest = {}) => ({
  error: { code: 400, message, status: 'INVALID_ARGUMENT', ...rest },
});

function googleProblem({ body }) {
  const { contents = [], tools = [], generationConfig = {} } = body;
  const declarations = tools.flatMap(({ functionDeclarations }) => functionDeclarations);
  const partsWith = (key, turn) => turn?.parts.filter((part) => part[key]) ?? [];
  const problems = {
    'Unable to submit request because it must have a text parameter': contents.some(
      ({ parts }) => parts.length === 0 || parts.some(({ text }) => text === ''),
    ),
    'Invalid function name': declarations.some(({ name }) => !/^[a-zA-Z_][\w.:-]{0,63}$/.test(name)),
    "only 'enum' and 'date-time' are supported for STRING type": /"format":"(?!enum|date-time)/.test(
      JSON.stringify(declarations),
    ),
    'Function call is missing a thought_signature': contents.some(
      (turn) => partsWith('functionCall', turn)[0] && !partsWith('functionCall', turn)[0].thoughtSignature,
    ),
    'The number of function response parts must equal the number of function call parts': contents.some(
      (turn, at) => partsWith('functionCall', turn).length !== partsWith('functionResponse', contents[at + 1]).length,
    ),
    'Function calling with a response mime type is unsupported': tools.length > 0 && generationConfig.responseMimeType,
    'properties: should be non-empty for OBJECT type': /"properties":\{\}|\{"type":"object"\}/.test(
      JSON.stringify(generationConfig.responseSchema ?? null),
    ),
  };
  return Object.keys(problems).find((message) => problems[message]);
}

function googleReply({ text = '', calls = [], cut, stop = 'STOP', embeddings }, { url }) {
  if (embeddings) return JSON.stringify({ embeddings, embedding: embeddings[0] });
  const usageMetadata = {
    promptTokenCount: 3_000,
    cachedContentTokenCount: 2_000,
    candidatesTokenCount: 20,
    thoughtsTokenCount: 30,
  };
  const callParts = calls.map((functionCall, at) => ({
    functionCall,
    ...(at === 0 && { thoughtSignature: signature }),
  }));
  const chunk = (parts, finishReason) => ({
    candidates: [{ content: { role: 'model', parts }, finishReason }],
    usageMetadata,
  });
  if (!url.includes('stream')) return JSON.stringify(chunk([...(text ? [{ text }] : []), ...callParts], stop));
  return events(...pieces(text).map((piece) => chunk([{ text: piece }])), ...(cut ? [] : [chunk(callParts, stop)]));
}

export async function gemini(script) {
  const server = await standIn(script, googleProblem, googleError, googleReply);
  const google = createGoogleGenerativeAI({ baseURL: server.config.baseURL, apiKey: 'test-key' });
  return { ...server, model: google('gemini-3-flash-preview'), embedding: google.embedding('gemini-embedding-001') };
}
