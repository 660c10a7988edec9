import { isObject } from '../../../core/json.js';
import { parseExactJson } from '../../../core/numerals.js';
import { digest, digestText } from '../../digest.js';
import type { JsonSchema } from '../../schemas/schema.js';
import type { ModelConfig } from '../config.js';
import { type Family, familyOf } from '../endpoint.js';
import {
  type AssistantMessage,
  filesIn,
  type Message,
  type ModelRequest,
  wellFormed,
  withWellFormedEscapes,
} from '../messages.js';
import { callFieldsKey, isStateKey, objectsIn, type WireRequest } from '../protocols/protocol.js';
import { type Dialect, placeCacheMarks, takesBreakpoint } from './dialect.js';
import { countUnions, forGemini, isRecursive, toStrictSchema, toToolParameters, withBoundsInWords } from './schemas.js';

const maxUnionsForClaude = 16;

export function toWireRequest(
  config: ModelConfig,
  request: ModelRequest,
  dialect: Dialect,
  names: ToolNames,
): WireRequest {
  const format = request.schema && formatFor(config, request.schema, dialect);
  const instructed =
    request.schema && format?.type !== 'json_schema'
      ? withInstruction(request.messages, askForJson(request.schema.schema))
      : request.messages;
  const messages = toWireMessages(config, { ...request, messages: instructed }, dialect, names);
  const isGemini = familyOf(config) === 'gemini';
  const tools = (request.tools ?? []).map(({ name, description, parameters }) => ({
    name: names.toWire(name),
    description,
    parameters: isGemini ? forGemini(toToolParameters(parameters)) : toToolParameters(parameters),
  }));
  const isRefused = (request.maxOutputTokens ?? 0) >= (dialect.refusedCap ?? Number.POSITIVE_INFINITY);
  const caps = [config.maxOutputTokens, isRefused ? undefined : request.maxOutputTokens].filter(
    (cap) => cap !== undefined,
  );
  return {
    model: config.name,
    temperature: config.temperature,
    ...wellFormed({ messages, tools, format }),
    maxOutputTokens: caps.length > 0 ? Math.min(...caps) : undefined,
    capField: dialect.capField,
    stream: dialect.stream ?? request.onText !== undefined,
    streamOptions: dialect.streamOptions,
    encryptedReasoning: dialect.encryptedReasoning,
    cacheMarks: dialect.cacheMarks ? placeCacheMarks(config, messages, tools.length > 0) : [],
    takesBreakpoint: takesBreakpoint(config),
    extra: config.body ?? {},
  };
}

export function askForJson({ $schema, ...schema }: JsonSchema): string {
  return `Reply with JSON alone, matching this JSON Schema:\n${JSON.stringify(schema)}`;
}

function formatFor(
  config: ModelConfig,
  { name, schema }: NonNullable<ModelRequest['schema']>,
  dialect: Dialect,
): WireRequest['format'] {
  if (dialect.format === 'prompt') return undefined;
  const isClaude = familyOf(config) === 'claude';
  // Claude has no JSON mode.
  const jsonMode = isClaude ? undefined : ({ type: 'json_object' } as const);
  if (dialect.format === 'json_object' || dialect.refusedSchemas.includes(digest(schema))) return jsonMode;
  const strict = toStrictSchema(schema);
  // Claude enforces every schema that it is given, and the AI SDK has no way to ask for less.
  if ((isClaude || config.provider) && (!strict || isRecursive(strict))) return jsonMode;
  if (isClaude && strict && countUnions(strict) > maxUnionsForClaude) return jsonMode;
  const { $schema, ...loose } = schema;
  const wireName = name.replace(/[^\w-]/g, '_').slice(0, 64);
  return {
    type: 'json_schema',
    name: wireName,
    schema: strict ?? withBoundsInWords(loose),
    strict: strict !== undefined,
  };
}

function withInstruction(messages: Message[], instruction: string): Message[] {
  const [first, ...rest] = messages;
  if (first?.role !== 'system') return [{ role: 'system', content: instruction }, ...messages];
  return [{ role: 'system', content: `${first.content}\n\n${instruction}` }, ...rest];
}

// Puts a conversation into a form that the server takes, whichever models wrote its earlier turns.

interface Target {
  config: ModelConfig;
  dialect: Dialect;
  names: ToolNames;
  family?: Family;
  hasTools: boolean;
}

/** What Gemini takes in place of the signature of a call that it did not make. */
const unsignedCall = { extra_content: { google: { thought_signature: 'skip_thought_signature_validator' } } };

function toWireMessages(config: ModelConfig, request: ModelRequest, dialect: Dialect, names: ToolNames): Message[] {
  const target = { config, dialect, names, family: familyOf(config), hasTools: Boolean(request.tools?.length) };
  const messages: Message[] = [];
  let turn: { ids: Map<string, string>; isText: boolean } | undefined;
  for (const message of request.messages) {
    if (message.role === 'assistant') {
      const fitted = fitAssistant(message, target);
      const ids = new Map(message.toolCalls?.map(({ id }, at) => [id, fitted.toolCalls?.[at]?.id ?? id]));
      turn = { ids, isText: ids.size > 0 && showsCallsAsText(message, target) };
      messages.push(turn.isText ? withCallsAsText(fitted) : fitted);
    } else if (message.role === 'tool') {
      const content = message.content.trim() ? message.content : '(no output)';
      const callId = turn?.ids.get(message.callId) ?? message.callId;
      messages.push(
        turn?.isText ? { role: 'user', content: `Result:\n${content}` } : { role: 'tool', callId, content },
      );
    } else {
      // Mistral refuses a user's turn straight after a tool's.
      if (target.family === 'mistral' && messages.at(-1)?.role === 'tool') messages.push(noReply);
      const isLate = message.role === 'system' && messages.some(({ role }) => role !== 'system');
      messages.push(isLate ? { ...message, role: 'user' } : message);
    }
  }
  // Claude refuses to continue a turn of its own.
  if (messages.at(-1)?.role === 'assistant') messages.push({ role: 'user', content: 'Go on.' });
  return dialect.systemRole ? messages : withoutSystemRole(messages);
}

const noReply: AssistantMessage = { role: 'assistant', content: '(no reply)' };

function fitAssistant(message: AssistantMessage, target: Target): AssistantMessage {
  const isOwn = message.model === target.config.name;
  const idShape = target.family === 'mistral' ? /^[a-zA-Z0-9]{9}$/ : /^[\w-]{1,40}$/;
  const toolCalls = message.toolCalls?.map(({ id, name, arguments: args }) => ({
    id: isOwn || idShape.test(id) ? id : digestText(id).slice(0, 9),
    name: target.names.toWire(name),
    // Servers parse earlier calls, and refuse a conversation in which one is cut off.
    arguments: isObject(parseExactJson(args)) ? withWellFormedEscapes(args) : '{}',
  }));
  // They also refuse a turn with nothing in it.
  const content = message.content.trim() ? message.content : toolCalls?.length ? '' : noReply.content;
  const fitted = { ...message, content, toolCalls };
  return { ...fitted, provider: providerFields(fitted, target) };
}

function providerFields(
  message: AssistantMessage,
  { config, dialect, hasTools }: Target,
): AssistantMessage['provider'] {
  // One model's signatures mean nothing to another. Turns that release 0.1.0 stored name no model.
  const fields = (message.model ?? config.name) === config.name ? { ...message.provider } : {};
  const calls = message.toolCalls ?? [];
  if (dialect.needsReasoning && (hasTools || calls.length > 0)) fields.reasoning_content ||= ' ';
  if (
    dialect.needsSignatures &&
    calls.length > 0 &&
    !objectsIn(fields[callFieldsKey]).some((call) => call.extra_content)
  ) {
    fields[callFieldsKey] = calls.map(({ id }) => ({ id, ...unsignedCall }));
  }
  const isRefused = (key: string): boolean =>
    dialect.refusedFields.includes(key) || (isStateKey(key) && !dialect.state);
  return Object.fromEntries(Object.entries(fields).filter(([key]) => !isRefused(key)));
}

function showsCallsAsText({ model }: AssistantMessage, { config, dialect, family, hasTools }: Target): boolean {
  // Anthropic and Bedrock refuse calls and results in a request that offers no tools.
  if (!hasTools && (config.provider || family === 'claude')) return true;
  return !dialect.callsWithoutThinking && (model !== config.name || !dialect.state);
}

function withCallsAsText({ content, toolCalls = [] }: AssistantMessage): AssistantMessage {
  const calls = toolCalls.map((call) => `I called ${call.name} with ${call.arguments}.`);
  return { role: 'assistant', content: [content, ...calls].filter(Boolean).join('\n') };
}

/** Also joins the user's turns in a row, since the same servers want roles to alternate. */
function withoutSystemRole(messages: Message[]): Message[] {
  const result: Message[] = [];
  for (const message of messages) {
    const last = result.at(-1);
    if (message.role !== 'system' && message.role !== 'user') result.push(message);
    else if (last?.role === 'user') {
      last.content += `\n\n${message.content}`;
      last.files = filesIn([last, message]);
    } else result.push({ ...message, role: 'user' });
  }
  return result;
}

// Gemini also refuses a name that starts with a digit or a dash.
const allowed = /^[a-zA-Z_][\w-]{0,63}$/;

export interface ToolNames {
  toWire(name: string): string;
  fromWire(name: string): string;
}

/** Gives an alias to each tool name that a provider would refuse. Valid names are left unchanged. */
export function mapToolNames(names: string[]): ToolNames {
  const originals = new Map(names.filter((name) => allowed.test(name)).map((name) => [name, name]));
  const aliases = new Map<string, string>();
  for (const name of new Set(names.filter((name) => !allowed.test(name)).sort())) {
    const plain = name.replace(/[^a-zA-Z0-9_-]/g, '_').replace(/^[\d-]/, '_$&');
    const isUsable = allowed.test(plain) && /[a-z]/i.test(plain) && !originals.has(plain);
    const alias = isUsable ? plain : `${plain.slice(0, 55)}_${digestText(name).slice(0, 8)}`;
    originals.set(alias, name);
    aliases.set(name, alias);
  }
  return { toWire: (name) => aliases.get(name) ?? name, fromWire: (name) => originals.get(name) ?? name };
}
