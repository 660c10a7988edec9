import { z } from 'zod';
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
