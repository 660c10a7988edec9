import { digest } from '../digest.js';
import type { JsonSchema } from '../schemas/schema.js';
import { placeCacheMarks, takesBreakpoint } from './cache-marks.js';
import type { ModelConfig } from './config.js';
import type { Dialect } from './dialect.js';
import { familyOf } from './family.js';
import type { Message, ModelRequest } from './messages.js';
import type { WireRequest } from './protocols/protocol.js';
import { forGemini, withBoundsInWords } from './schema-keywords.js';
import { countUnions, isRecursive, toStrictSchema } from './strict-schema.js';
import type { ToolNames } from './tool-names.js';
import { toToolParameters } from './tool-parameters.js';
import { wellFormed } from './well-formed.js';
import { toWireMessages } from './wire-messages.js';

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
