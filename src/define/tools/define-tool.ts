import { z } from 'zod';
import { durationForms, toMilliseconds } from '../../core/durations.js';
import { isObject } from '../../core/json.js';
import { quote } from '../../core/suggest.js';
import * as is from '../../platform/options.js';
import type { JsonSchema, Schema } from '../../platform/schemas/schema.js';
import { isStandardSchema, type StandardSchema, standardToJsonSchema } from '../../platform/schemas/standard-schema.js';
import { approvalRule, sourcesSchema, toolCaps } from './rules.js';
import type { Tool, ToolDefinition } from './tool.js';

/** Node's longest timer, which enforces a tool's timeout. */
const maxTimeout = 2 ** 31 - 1;
/** While a local call runs, its task's other calls and commands are slow to get through. */
const maxLocalTimeout = 10_000;

export const userSchema = z
  .custom(
    (value) =>
      (isObject(value) && '_zod' in value) ||
      (isStandardSchema(value) ? givesJsonSchema(value as StandardSchema) : isObject(value) && isJsonSchema(value)),
  )
  .describe(
    'a zod 4 schema such as z.object({ id: z.string() }), a JSON Schema such as { type: "object" }, or a Standard Schema that can give its JSON Schema. For Valibot, wrap it in toStandardJsonSchema from @valibot/to-json-schema',
  );

export const toolFields: is.Shape<keyof Tool> = {
  name: is.filledText,
  description: is.text,
  useWhen: is.text,
  notFor: is.text,
  limits: is.text,
  domain: is.text,
  input: userSchema,
  output: userSchema,
  effect: z.enum(['read', 'write']),
  local: is.flag,
  run: is.callable,
  simulate: is.callable,
  timeout: is.duration
    .refine((timeout) => toMilliseconds(timeout) > 0 && toMilliseconds(timeout) <= maxTimeout)
    .describe(`${durationForms}, above 0 and up to 24 days`),
  retries: is.wholeNumber(0),
  fallback: is.object.or(is.filledText).describe("a tool, or a tool's name"),
  correctedArgs: is.callable,
  check: is.callable,
  delivery: z.enum(['at-least-once', 'at-most-once']),
  settles: is.duration,
  repeatable: is.flag,
  reconcile: is.callable,
  compensate: is.callable,
  approval: z.union([is.flag, approvalRule, is.callable]),
  once: is.callable,
  caps: toolCaps,
  sources: sourcesSchema,
  permissions: is.texts,
  resource: is.options({ name: is.filledText.or(is.callable), limit: is.wholeNumber(1) }, 'name', 'limit'),
  untrusted: is.flag,
  address: is.filledText,
  unmask: is.flag,
};

const toolSchema = is
  .options(toolFields, 'name', 'description', 'input', 'run')
  .describe('an object, as from defineTool');

/** Types `run` by the schemas, and refuses a mistaken definition at once. */
export function defineTool<Input extends Schema, Output extends Schema = JsonSchema>(
  tool: ToolDefinition<Input, Output>,
): Tool<Input, Output> {
  checkTool(tool);
  return tool;
}

export function checkTool(tool: unknown): asserts tool is Tool {
  const problems = is.problemsOf(toolSchema, tool);
  const { name, fallback, once, effect, local }: Partial<Tool> = Object(tool);
  if (once && effect === 'read') problems.push('is a read, and only a write can have "once". Remove one of the two.');
  if (fallback !== undefined && fallback === name) problems.push('is its own fallback. Name another.');
  if (problems.length === 0 && local) problems.push(...localProblems(tool as Tool));
  is.refuseAny('invalid_tool', typeof name === 'string' ? `The tool ${quote(name)}` : 'A tool', problems);
}

/** Without one, a model would be told nothing of the fields. */
function givesJsonSchema(schema: StandardSchema): boolean {
  try {
    standardToJsonSchema(schema, 'input');
    return true;
  } catch {
    return false;
  }
}

/** Tells a JSON Schema from zod 3, from other libraries' schemas, and from a shape without its `z.object`. */
function isJsonSchema(value: Record<string, unknown>): boolean {
  const isCode = (inner: unknown): boolean => typeof inner === 'function' || isStandardSchema(inner);
  const inner = [...Object.values(value), ...Object.values(isObject(value.properties) ? value.properties : {})];
  return !('_def' in value) && !inner.some(isCode);
}

function localProblems({ resource, timeout = 0 }: Tool): string[] {
  return [
    resource && 'has a "resource", whose slots come from the server, so it can\'t be "local". Remove one of the two.',
    toMilliseconds(timeout) > maxLocalTimeout &&
      'is "local", so its "timeout" may be 10 s at most. Remove one of the two.',
  ].filter((problem) => typeof problem === 'string');
}

export function fallbackName({ fallback }: Tool): string | undefined {
  return typeof fallback === 'object' ? fallback.name : fallback;
}
