import { z } from 'zod';
import { messageOf } from '../../core/errors.js';
import type { FieldPath } from '../../core/field-paths.js';
import { canonicalJson, toJson } from '../../core/json.js';
import { losesDigits } from '../../core/numerals.js';
import { callUser } from '../user-code.js';
import {
  asText,
  type Decoding,
  decodeAs,
  decodeAsOneOf,
  type Issue,
  type Limit,
  roundedNumerals,
  tooManyDigits,
} from './issue.js';

type ZodIssue = z.core.$ZodIssue;

export async function parseWithZod(
  schema: z.ZodType,
  value: unknown,
  limit: Limit,
): Promise<{ value?: unknown; issues: Issue[] }> {
  try {
    const result = await callUser("the schema's refinement or transform", () =>
      limit(() => schema.safeParseAsync(value, { reportInput: true })),
    );
    if (!result.success) return { issues: result.error.issues.map(fromZod) };
    return { value: result.data, issues: roundedNumerals(value, result.data, []) };
  } catch (error) {
    // A transform such as `new URL(text)` refuses a value by throwing.
    return { issues: [{ path: [], message: messageOf(error), composite: true }] };
  }
}

function fromZod(issue: ZodIssue): Issue {
  return {
    path: issue.path.map(String),
    message: describe(issue),
    composite: issue.code === 'custom' || issue.code === 'invalid_union',
    decodings: decodingsOf(issue, []),
  };
}

function describe(issue: ZodIssue): string {
  if (!issue.message.startsWith('Invalid input')) return issue.message;
  if (issue.code !== 'custom' && issue.input === undefined && issue.path.length > 0) return 'is required';
  if (issue.code === 'invalid_type') {
    if (issue.expected === 'number' && losesDigits(issue.input)) return tooManyDigits;
    const hint = asText[issue.expected]?.expected;
    if (hint) return hint;
  }
  return issue.message.replace(/^Invalid input: /, '');
}

function decodingsOf(issue: ZodIssue, parent: FieldPath): Decoding[] {
  const path = [...parent, ...issue.path.map(String)];
  if (issue.code === 'invalid_type') return decodeAs([issue.expected], issue.input, path);
  if (issue.code === 'invalid_value') return decodeAsOneOf(issue.values, issue.input, path);
  if (issue.code !== 'invalid_union') return [];

  const readings = issue.errors
    .map((branch) => branch.map((inner) => decodingsOf(inner, path)))
    .filter((branch) => branch.every((decodings) => decodings.length > 0))
    .map((branch) => branch.flat());
  const proper = readings.filter((reading) => reading.every(({ lenient }) => !lenient));
  const [first = [], ...others] = proper.length > 0 ? proper : readings;
  const keyOf = (reading: Decoding[]): string =>
    reading
      .map(({ path, to }) => canonicalJson([path, typeof to, toJson(to)]))
      .sort()
      .join();
  return others.every((other) => keyOf(other) === keyOf(first)) ? first : [];
}

export function zodToJsonSchema(schema: z.ZodType, io: 'input' | 'output'): Record<string, unknown> {
  const { $schema: _dialect, ...json } = z.toJSONSchema(schema, {
    io,
    unrepresentable: 'any',
    override: ({ zodSchema, jsonSchema }) => void Object.assign(jsonSchema, asText[zodSchema._zod.def.type]?.schema),
  });
  return json;
}
