import type { z } from 'zod';
import { YnuoError } from '../core/errors.js';
import { clip, type Json } from '../core/json.js';
import type { Message, ModelRequest, Reply } from '../platform/model/messages.js';
import { objectRoot } from '../platform/model/object-root.js';
import { readJson } from '../platform/model/read-json.js';
import { askForJson } from '../platform/model/wire-request.js';
import { dropOptionalNulls, type JsonSchema, toJsonSchema, validate } from '../platform/schemas/schema.js';
import { type AskOptions, askModel, type ModelCaller } from './ask-model.js';
import { validateMasked } from './parse-masked.js';
import type { TaskContext } from './task-context.js';

export interface StructuredRequest<T> {
  messages: Message[];
  schema: z.ZodType<T> | JsonSchema;
  name: string;
  /** Problems beyond the schema. */
  check?: (value: T) => Promise<string[]>;
  /** How often mistakes go back to the model. Default: 2. */
  repairs?: number;
  /** The schema is the user's, and checks the values behind the placeholders. */
  isAboutRealValues?: boolean;
  /** Reshapes the reply before it is validated. */
  prepare?: (raw: Json) => Json;
  maxOutputTokens?: number;
}

interface RepairedRequest<T> extends Pick<ModelRequest, 'messages' | 'maxOutputTokens'> {
  schema: NonNullable<ModelRequest['schema']>;
  repairs?: number;
  options?: AskOptions;
  read(reply: Reply): Promise<{ value: T } | { problems: string[]; fitsSchema: boolean }>;
}

const maxProblemsShown = 40;

/** Asks for a value of a schema. A reply's mistakes go back to the model a few times. */
export async function askStructured<T>(
  task: TaskContext,
  caller: ModelCaller,
  request: StructuredRequest<T>,
): Promise<T> {
  const { name, messages, repairs, maxOutputTokens } = request;
  const root = objectRoot(toJsonSchema(request.schema, 'input'));
  return askUntilUsable(task, caller, {
    messages,
    repairs,
    maxOutputTokens,
    schema: { name, schema: root.schema },
    async read(reply) {
      const read = readJson(reply.text, { cutOff: reply.finishReason === 'length' });
      return read.ok
        ? validateReply(task, request, root.unwrap(read.value))
        : { problems: [read.problem], fitsSchema: false };
    },
  });
}

/** Asks until `read` accepts a reply, and throws `unusable_reply` once the repairs are used up. */
export async function askUntilUsable<T>(
  task: TaskContext,
  caller: ModelCaller,
  request: RepairedRequest<T>,
): Promise<T> {
  const { schema, repairs = 2, maxOutputTokens, options } = request;
  let { messages } = request;
  for (let round = 0; ; round += 1) {
    const position = round === 0 ? caller.position : `${caller.position}/repair/${round}`;
    const reply = await askModel(task, { ...caller, position }, { messages, schema, maxOutputTokens }, options);
    const validated = await request.read(reply);
    if ('value' in validated) return validated.value;

    const problems = validated.problems.slice(0, maxProblemsShown).map((problem) => `- ${clip(problem, 1_000)}`);
    if (round >= repairs) {
      throw new YnuoError(
        'unusable_reply',
        `The ${caller.role} model gave no usable ${schema.name} in ${round + 1} ${round ? 'tries' : 'try'}. Try a more capable model. Its last mistakes:\n${problems.join('\n')}`,
      );
    }
    // Some servers take a schema and ignore it, so a model that missed it may never have seen it.
    const remedy = validated.fitsSchema ? 'Reply with the whole corrected JSON.' : askForJson(schema.schema);
    messages = [
      ...request.messages,
      { role: 'assistant', content: reply.finishReason === 'length' ? clip(reply.text, 1_000) : reply.text },
      { role: 'user', content: `That reply can't be used:\n${problems.join('\n')}\n${remedy}` },
    ];
  }
}

async function validateReply<T>(
  { redactor }: TaskContext,
  { schema, prepare, check, isAboutRealValues }: StructuredRequest<T>,
  raw: Json,
): Promise<{ value: T } | { problems: string[]; fitsSchema: boolean }> {
  const reply = dropOptionalNulls(schema, prepare ? prepare(raw) : raw);
  const checked = await (isAboutRealValues ? validateMasked(redactor, schema, reply) : validate(schema, reply));
  if (!checked.ok) return { problems: checked.problems, fitsSchema: false };
  const value = checked.value as T;
  const problems = (await check?.(value)) ?? [];
  return problems.length > 0 ? { problems, fitsSchema: true } : { value };
}
