import { isObject } from '../../core/json.js';
import { digest } from '../digest.js';
import type { JsonSchema } from '../schemas/schema.js';
import type { ModelConfig } from './config.js';
import type { Dialect } from './dialect.js';
import { filesIn } from './files.js';
import type { AssistantMessage, Message, ModelRequest } from './messages.js';
import type { WireRequest } from './protocols/protocol.js';
import { stateFields } from './protocols/table.js';
import { parseJson } from './read-json.js';
import { toStrictSchema } from './strict-schema.js';
import type { ToolNames } from './tool-names.js';
import { toToolParameters } from './tool-parameters.js';

export function toWireRequest(
  config: ModelConfig,
  request: ModelRequest,
  dialect: Dialect,
  names: ToolNames,
): WireRequest {
  const format = request.schema && formatFor(request.schema, dialect);
  let messages = request.messages.map((message) =>
    message.role === 'assistant' ? fitAssistant(message, dialect, names) : message,
  );
  if (request.schema && format?.type !== 'json_schema') {
    messages = withInstruction(messages, askForJson(request.schema.schema));
  }
  const isRefused = (request.maxOutputTokens ?? 0) >= (dialect.refusedCap ?? Number.POSITIVE_INFINITY);
  const caps = [config.maxOutputTokens, isRefused ? undefined : request.maxOutputTokens].filter(
    (cap) => cap !== undefined,
  );
  return {
    model: config.name,
    temperature: config.temperature,
    messages: dialect.systemRole ? messages : withoutSystemRole(messages),
    tools: (request.tools ?? []).map(({ name, description, parameters }) => ({
      name: names.toWire(name),
      description,
      parameters: toToolParameters(parameters),
    })),
    format,
    maxOutputTokens: caps.length > 0 ? Math.min(...caps) : undefined,
    capField: dialect.capField,
    stream: dialect.stream && request.onText !== undefined,
    streamOptions: dialect.streamOptions,
    stateKeys: stateFields.map(({ key }) => key),
  };
}

export function askForJson({ $schema, ...schema }: JsonSchema): string {
  return `Reply with JSON alone, matching this JSON Schema:\n${JSON.stringify(schema)}`;
}

function formatFor({ name, schema }: NonNullable<ModelRequest['schema']>, dialect: Dialect): WireRequest['format'] {
  if (dialect.format === 'prompt') return undefined;
  if (dialect.format === 'json_object' || dialect.refusedSchemas.includes(digest(schema)))
    return { type: 'json_object' };
  const { $schema, ...loose } = schema;
  const strict = toStrictSchema(schema);
  const wireName = name.replace(/[^\w-]/g, '_').slice(0, 64);
  return { type: 'json_schema', name: wireName, schema: strict ?? loose, strict: strict !== undefined };
}

function fitAssistant(message: AssistantMessage, dialect: Dialect, names: ToolNames): AssistantMessage {
  const fields = Object.entries(message.provider ?? {}).filter(([key]) => !dialect.refusedFields.includes(key));
  const toolCalls = message.toolCalls?.map(({ id, name, arguments: args }) => ({
    id,
    name: names.toWire(name),
    // Servers parse earlier calls, and refuse a conversation in which one is cut off.
    arguments: isObject(parseJson(args)) ? args : '{}',
  }));
  // They also refuse a turn with nothing in it.
  const content = toolCalls?.length || message.content.trim() ? message.content : '(no reply)';
  return { role: 'assistant', content, toolCalls, provider: Object.fromEntries(fields) };
}

function withInstruction(messages: Message[], instruction: string): Message[] {
  const [first, ...rest] = messages;
  if (first?.role !== 'system') return [{ role: 'system', content: instruction }, ...messages];
  return [{ role: 'system', content: `${first.content}\n\n${instruction}` }, ...rest];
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
