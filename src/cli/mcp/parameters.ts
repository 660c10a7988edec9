// A tool's parameters, from which come both its JSON Schema and the check of a call.

import { z } from 'zod';
import { type JsonObject, mapLeaves } from '../../core/json.js';
import * as is from '../../platform/options.js';
import type { JsonSchema } from '../../platform/schemas/schema.js';

export interface Parameter {
  schema: JsonSchema;
  rule: z.ZodType;
  required?: boolean;
}

export type Parameters = Record<string, Parameter>;

export function text(description: string): Parameter {
  return { schema: { type: 'string', description }, rule: is.filledText };
}

export function wholeNumber(description: string, maximum = Number.MAX_SAFE_INTEGER): Parameter {
  const hasMaximum = maximum < Number.MAX_SAFE_INTEGER;
  return {
    schema: { type: 'integer', minimum: 0, ...(hasMaximum && { maximum }), description },
    rule: is.wholeNumber(0, hasMaximum ? maximum : undefined),
  };
}

export function schemaOf(parameters: Parameters, definitions?: JsonObject): JsonObject {
  const entries = Object.entries(parameters);
  return {
    type: 'object',
    properties: Object.fromEntries(entries.map(([name, { schema }]) => [name, schema as JsonObject])),
    required: entries.filter(([, { required }]) => required).map(([name]) => name),
    additionalProperties: false,
    ...(definitions && { $defs: definitions }),
  };
}

/** The arguments, checked. Models send null for what they leave out, so it counts only where the schema may take it. */
export function readArguments(tool: string, parameters: Parameters, given: JsonObject): JsonObject {
  const isLeftOut = (name: string): boolean =>
    given[name] === null && Object.hasOwn(parameters, name) && !mayBeNull(parameters[name]?.schema);
  const args = Object.fromEntries(Object.entries(given).filter(([name]) => !isLeftOut(name)));
  const fields = Object.entries(parameters).map(([name, { rule, required }]) => [
    name,
    required ? rule : rule.optional(),
  ]);
  is.checkOptions(tool, args, z.strictObject(Object.fromEntries(fields)), 'invalid_request');
  return args;
}

function mayBeNull(schema: JsonSchema | undefined): boolean {
  return schema?.type === undefined || [schema.type].flat().includes('null');
}

/** Puts whole schemas inside another, where their references to their own parts would point at the wrong root. */
export class NestedSchemas {
  /** For the outer schema's `$defs`. */
  definitions?: JsonObject;

  add(schema: JsonSchema): JsonObject {
    const { $schema: _dialect, $id: _id, ...whole } = schema as JsonObject;
    const name = `input${Object.keys(this.definitions ?? {}).length + 1}`;
    let refersToItself = false;
    const moved = mapLeaves(whole, (leaf, path) => {
      if (path.at(-1) !== '$ref' || typeof leaf !== 'string' || !/^#(\/|$)/.test(leaf)) return leaf;
      refersToItself = true;
      return `#/$defs/${name}${leaf.slice(1)}`;
    }) as JsonObject;
    if (refersToItself) this.definitions = { ...this.definitions, [name]: moved };
    const { $defs: _defs, definitions: _definitions, ...rest } = moved;
    return rest;
  }
}
