// The file of a model's recorded replies.
import { z } from 'zod';
import { canonicalJson, clip } from '../core/json.js';
import { digest } from '../platform/digest.js';
import type { Message, ModelRequest } from '../platform/model/messages.js';
import { placeholders } from '../platform/redaction/spans.js';
import { SavedFile } from './saved-file.js';

/** The settings that shape a prompt or a bill. Addresses, keys and headers are not among them. */
export const modelSettings = z.object({
  name: z.string(),
  window: z.int().positive().optional(),
  toolCalls: z.enum(['native', 'json']).optional(),
  prices: z
    .object({
      input: z.number(),
      output: z.number(),
      cachedInput: z.number().optional(),
      cacheWrite: z.number().optional(),
    })
    .optional(),
});

const reply = z.object({
  text: z.string(),
  toolCalls: z.array(z.object({ id: z.string(), name: z.string(), arguments: z.string() })).optional(),
  finishReason: z.string().nullable(),
  usage: z.object({ input: z.number(), output: z.number() }),
  cache: z.object({ read: z.number(), written: z.number() }).optional(),
});

/** A request is kept as digests alone, so nothing that a prompt held is in the file. */
const exchange = z.object({
  model: z.string(),
  exact: z.string(),
  request: z.string(),
  outcome: z.union([reply, z.object({ code: z.string(), message: z.string() })]),
});

const recordedCase = z.object({
  name: z.string(),
  recordedAt: z.string(),
  /** By agent and role. */
  models: z.record(z.string(), modelSettings),
  runs: z.array(z.array(exchange)).min(1),
});

const recording = z.object({
  recording: z.literal(1),
  cases: z.array(recordedCase),
  /** Embeddings in base64, by a digest of model and text. */
  vectors: z.record(z.string(), z.base64()),
});

export type Exchange = z.infer<typeof exchange>;
export type RecordedCase = z.infer<typeof recordedCase>;
export type Recording = z.infer<typeof recording>;

export function recordingFile(path: string): SavedFile<Recording> {
  return new SavedFile(path, { name: 'recording', option: '--record', schema: recording });
}

// Recognises a request to a model again in another run.

/** What differs between two runs of one case. */
const volatile = new RegExp(
  [
    String.raw`\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?`,
    String.raw`\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b`,
    // Task IDs, request IDs and times since the epoch.
    String.raw`(?<![\da-z])(?:[\da-f]{12,64}|1\d{9})(?![\da-z])`,
    String.raw`(?:127\.0\.0\.1|localhost|\[::1\]):\d{4,5}`,
    String.raw`(?<=has run for )\d+ s`,
    String.raw`(?<=Z \()\w+day(?=\))`,
    // Their numbers follow the order in which calls ended.
    placeholders.source,
  ].join('|'),
  'gi',
);

export interface RequestKey {
  /** Tells apart requests that differ only in values which look volatile but are the same in every run. */
  exact: string;
  /** A digest of the tools and schema, then one of each message, without volatile values or the order of its items. */
  parts: string[];
  /** The volatile values, in an order that two runs share. */
  values: string[];
}

function textOf(message: Message): string {
  const calls = message.role === 'assistant' ? (message.toolCalls ?? []) : [];
  return [message.content, ...calls.map((call) => `${call.name} ${call.arguments}`)].join('\n');
}

export function withoutVolatile(text: string): string {
  return text.replace(volatile, '¤');
}

export function keyOf({ messages, tools, schema }: ModelRequest): RequestKey {
  const texts = [canonicalJson({ tools, schema }), ...messages.map((message) => `${message.role}\n${textOf(message)}`)];
  // Calls that run side by side are listed as they ended, a line or an object each.
  const sorted = texts.map((text) =>
    text
      .split(/\n|\[\{|\},\{|\}\]/)
      .map((item) => ({ item, general: withoutVolatile(item) }))
      .sort((a, b) => Number(a.general > b.general) - Number(a.general < b.general)),
  );
  return {
    exact: digest(texts).slice(0, 12),
    parts: sorted.map((items) => digest(items.map(({ general }) => general)).slice(0, 12)),
    values: sorted.flat().flatMap(({ item }) => item.match(volatile) ?? []),
  };
}

/** Replaces each volatile value that a reply repeats from its request with a marker that holds its index. */
export function withMarkers(text: string, values: string[]): string {
  return text.replace(volatile, (value) => (values.includes(value) ? `⟦${values.indexOf(value)}⟧` : value));
}

export function withValues(text: string, values: string[]): string {
  return text.replace(/⟦(\d+)⟧/g, (place, index) => values[Number(index)] ?? place);
}

/** Says where a request differs from the recorded one that is most like it. */
export function describeDifference(request: ModelRequest, recorded: string[][]): string {
  if (recorded.length === 0) return 'The recorded run asked nothing more.';
  const { parts } = keyOf(request);
  const shared = (other: string[]): number => parts.filter((part, at) => other[at] === part).length;
  const [nearest = []] = recorded.toSorted((a, b) => shared(b) - shared(a));
  const at = parts.findIndex((part, index) => nearest[index] !== part);
  const message = request.messages[at - 1];
  if (at === 0) return 'Its tools or its schema differ.';
  if (!message) return 'It has fewer messages.';
  return `Its message ${at} (${message.role}) differs, and now reads ${JSON.stringify(clip(textOf(message), 200))}.`;
}
