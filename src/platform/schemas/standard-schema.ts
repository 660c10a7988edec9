// Schemas of any library that follows https://standardschema.dev, such as Valibot and ArkType.
import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { messageOf } from '../../core/errors.js';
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
import type { JsonSchema } from './schema.js';
import { fieldShape, mayHold, type Shape, shapeOf } from './schema-shape.js';

export type StandardSchema<Input = unknown, Output = Input> = StandardSchemaV1<Input, Output> &
  StandardJSONSchemaV1<Input, Output>;

type Io = 'input' | 'output';
/** With the words that Valibot and ArkType add to the standard's. */
type StandardIssue = StandardSchemaV1.Issue & { expected?: unknown; problem?: unknown };

/** Left to themselves, these libraries refuse to convert a whole schema for one rule that JSON Schema lacks. */
const libraryOptions: Record<string, (io: Io) => Record<string, unknown>> = {
  valibot: (io) => ({
    errorMode: 'ignore',
    overrideSchema: ({ valibotSchema }: { valibotSchema: { type: string } }) => asText[valibotSchema.type]?.schema,
    // What a transform yields is unknown.
    overrideAction: ({ valibotAction, errors }: { valibotAction: { kind: string }; errors?: string[] }) =>
      io === 'output' && errors && valibotAction.kind === 'transformation' ? {} : undefined,
  }),
  arktype: () => ({
    fallback: {
      date: () => ({ ...asText.date?.schema }),
      domain: ({ domain, base }: { domain: string; base: object }) => ({ ...base, ...asText[domain]?.schema }),
    },
  }),
};

/** ArkType's schemas are functions. What `z.toJSONSchema` returns has the property too, and is a JSON Schema. */
export function isStandardSchema(value: unknown): value is StandardSchemaV1 {
  const standard = Object(value)['~standard'];
  if (typeof standard?.validate !== 'function') return false;
  return standard.vendor !== 'zod' || '_zod' in Object(value) || '_def' in Object(value);
}

/** Throws where the schema can't give one. */
export function standardToJsonSchema(schema: StandardSchema, io: Io): JsonSchema {
  const { vendor, jsonSchema } = schema['~standard'];
  const convert = (target: StandardJSONSchemaV1.Target): JsonSchema => {
    const { $schema: _dialect, ...json } = jsonSchema[io]({ target, libraryOptions: libraryOptions[vendor]?.(io) });
    return json;
  };
  try {
    return convert('draft-2020-12');
  } catch {
    return convert('draft-07');
  }
}

/** `described` is the schema's input as JSON Schema. It says what a refused value should have been. */
export async function parseWithStandard(
  schema: StandardSchema,
  described: JsonSchema,
  value: unknown,
  limit: Limit,
): Promise<{ value?: unknown; issues: Issue[] }> {
  try {
    const result = await callUser("the schema's refinement or transform", () =>
      limit(() => schema['~standard'].validate(value)),
    );
    if (!result.issues) return { value: result.value, issues: roundedNumerals(value, result.value, []) };
    const issues = Array.from(result.issues, (issue) => fromStandard(issue, shapeOf(described), value));
    return { issues: issues.length > 0 ? issues : [{ path: [], message: 'is invalid', composite: true }] };
  } catch (error) {
    return { issues: [{ path: [], message: messageOf(error), composite: true }] };
  }
}

function fromStandard(issue: StandardIssue, root: Shape, whole: unknown): Issue {
  const path = Array.from(issue.path ?? [], (part) => String(typeof part === 'object' ? part.key : part));
  const shape = path.reduce<Shape | undefined>((outer, key) => outer && fieldShape(outer, key), root);
  const given = path.reduce<unknown>((outer, key) => Object(outer)[key], whole);
  const textType = /^(?:an? )?(date|bigint)$/i.exec(String(issue.expected))?.[1]?.toLowerCase();
  const describe = (): string => {
    if (given === undefined && path.length > 0 && /received undefined|was (missing|undefined)/.test(issue.message))
      return 'is required';
    if (textType) return asText[textType]?.expected ?? issue.message;
    if (shape && !mayHold(shape, 'string') && losesDigits(given)) return tooManyDigits;
    return typeof issue.problem === 'string' ? issue.problem : issue.message;
  };
  // The standard doesn't say which rule failed, so it may be one about the values nested here.
  const decodings = textType ? decodeAs([textType], given, path) : shape && decodingsFor(shape, given, path);
  return { path, message: describe(), composite: true, decodings };
}

/** Text that is refused where text may stand has some other fault than its form. */
function decodingsFor(shape: Shape, given: unknown, path: string[]): Decoding[] {
  if (mayHold(shape, 'string')) return [];
  return shape.forms.flatMap((form) => {
    const allowed = 'const' in form ? [form.const] : form.enum;
    return Array.isArray(allowed)
      ? decodeAsOneOf(allowed, given, path)
      : decodeAs([form.type].flat().map(String), given, path);
  });
}
