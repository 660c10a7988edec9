import { isDuration, toMilliseconds } from '../../core/durations.js';
import { YnuoError } from '../../core/errors.js';
import * as is from '../../core/fields.js';
import { isObject } from '../../core/json.js';
import { quote } from '../../core/suggest.js';
import type { JsonSchema, Schema } from '../../platform/schemas/schema.js';
import { isStandardSchema, type StandardSchema, standardToJsonSchema } from '../../platform/schemas/standard-schema.js';
import { capList, toolRuleProblems } from './rules.js';
import type { Tool, ToolDefinition } from './tool.js';

/** Node's longest timer, which enforces a tool's timeout. */
const maxTimeout = 2 ** 31 - 1;
/** While a local call runs, its task's other calls and commands are slow to get through. */
const maxLocalTimeout = 10_000;

export const schemaRule = is.rule(
  'a zod 4 schema such as z.object({ id: z.string() }), a JSON Schema such as { type: "object" }, or a Standard Schema that can give its JSON Schema. For Valibot, wrap it in toStandardJsonSchema from @valibot/to-json-schema',
  (value) =>
    (isObject(value) && '_zod' in value) ||
    (isStandardSchema(value) ? givesJsonSchema(value as StandardSchema) : isObject(value) && isJsonSchema(value)),
);

const toolFields: Record<keyof Tool, is.Rule> = {
  name: is.required(is.filledText),
  description: is.required(is.text),
  useWhen: is.text,
  notFor: is.text,
  limits: is.text,
  domain: is.text,
  input: is.required(schemaRule),
  output: schemaRule,
  effect: is.oneOf('read', 'write'),
  local: is.flag,
  run: is.required(is.callable),
  simulate: is.callable,
  timeout: is.rule(
    `${is.duration.expected}, above 0 and up to 24 days`,
    (value) => isDuration(value) && toMilliseconds(value) > 0 && toMilliseconds(value) <= maxTimeout,
  ),
  retries: is.wholeNumber(0),
  fallback: is.rule("a tool, or a tool's name", is.either(is.object, is.filledText).test),
  correctedArgs: is.callable,
  check: is.callable,
  delivery: is.oneOf('at-least-once', 'at-most-once'),
  settles: is.duration,
  repeatable: is.flag,
  reconcile: is.callable,
  compensate: is.callable,
  approval: is.either(is.flag, is.object, is.callable),
  once: is.callable,
  caps: capList,
  sources: is.object,
  permissions: is.texts,
  resource: is.object,
  untrusted: is.flag,
  address: is.filledText,
  unmask: is.flag,
};

const resourceFields: is.Fields = {
  name: is.required(is.either(is.filledText, is.callable)),
  limit: is.required(is.wholeNumber(1)),
};

/** Types `run` by the schemas, and refuses a mistaken definition at once. */
export function defineTool<Input extends Schema, Output extends Schema = JsonSchema>(
  tool: ToolDefinition<Input, Output>,
): Tool<Input, Output> {
  checkTool(tool);
  return tool;
}

export function checkTool(tool: unknown): asserts tool is Tool {
  if (!isObject(tool)) {
    throw new YnuoError('invalid_tool', `A tool must be an object, as from defineTool, not ${is.describeValue(tool)}.`);
  }
  const problems = [...is.fieldProblems(tool, toolFields), ...toolRuleProblems(tool)];
  if (isObject(tool.resource)) problems.push(...is.fieldProblems(tool.resource, resourceFields, 'resource.'));
  if (tool.fallback !== undefined && tool.fallback === tool.name) problems.push('is its own fallback. Name another.');
  if (problems.length === 0 && tool.local) problems.push(...localProblems(tool as unknown as Tool));
  if (problems.length === 0) return;
  const subject = typeof tool.name === 'string' ? `The tool ${quote(tool.name)}` : 'A tool';
  throw new YnuoError('invalid_tool', problems.map((problem) => `${subject} ${problem}`).join('\n'));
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
