// The MCP tools that start tasks: one for each agent, and one for each template.

import { z } from 'zod';
import { isObject, type JsonObject, mapLeaves } from '../../core/json.js';
import type { Template } from '../../core/plans/plan.js';
import type { Agent } from '../../define/agents/agent.js';
import { checkInputs } from '../../define/agents/precheck-request.js';
import { applyTemplate, loadTemplates } from '../../define/agents/templates.js';
import { digest } from '../../platform/digest.js';
import * as is from '../../platform/options.js';
import { type JsonSchema, toJsonSchema } from '../../platform/schemas/schema.js';
import type { CallRequest } from './caller-tasks.js';

export interface Offer {
  name: string;
  description: string;
  parameters: Parameters;
  /** What the parameters' schemas refer to. */
  definitions?: JsonObject;
  /** Throws for inputs that the task would refuse, so that a mistake starts no task and doesn't use up the caller's key. */
  toRequest(args: JsonObject): Promise<CallRequest>;
}

/** The longest tool name that the major model providers take. */
const maxNameLength = 64;

export async function offersOf(agents: Agent[], reservedNames: string[]): Promise<Offer[]> {
  const taken = new Set(reservedNames);
  const nameFor = (...parts: string[]): string => {
    const whole = parts.join('_');
    const plain = whole.replace(/[^\w-]+/g, '_');
    const fits = plain.length <= maxNameLength && !taken.has(plain) && /^[ -~]+$/.test(whole);
    const name = fits ? plain : `${plain.slice(0, maxNameLength - 9)}_${digest(...parts).slice(0, 8)}`;
    taken.add(name);
    return name;
  };
  const offers = agents.map((agent) => agentOffer(nameFor(agent.name), agent));
  for (const agent of agents) {
    for (const template of (await loadTemplates(agent)).values())
      offers.push(templateOffer(nameFor(agent.name, template.name), agent, template));
  }
  return offers;
}

function agentOffer(name: string, agent: Agent): Offer {
  const nested = new NestedSchemas();
  const schema = agent.input && nested.add(toJsonSchema(agent.input, 'input'));
  const goal = text('What the agent should do, with all that it needs to know. It cannot see your conversation.');
  return {
    name,
    // Never the instructions, which callers may not be meant to read.
    description: agent.description ?? `Hands a goal to the agent "${agent.name}", which works on it as a durable task.`,
    parameters: {
      goal: { ...goal, required: true },
      inputs: {
        rule: is.object,
        schema: { type: 'object', description: 'Named values for the agent to work with.', ...schema },
        required: requiredBy(schema).length > 0,
      },
    },
    definitions: nested.definitions,
    async toRequest(args) {
      const inputs = args.inputs as JsonObject | undefined;
      await checkAgainstAgent(agent, inputs ?? {});
      return { agent: agent.name, goal: args.goal as string, inputs };
    },
  };
}

/** A template's inputs must fit its agent's schema too, so the tool takes the fields of both. */
function templateOffer(name: string, agent: Agent, template: Template): Offer {
  const nested = new NestedSchemas();
  const shared = agent.input && nested.add(toJsonSchema(agent.input, 'input'));
  const declared = Object.entries(template.inputs ?? {});
  const fields = [
    ...Object.entries(isObject(shared?.properties) ? shared.properties : {}).map(([field, schema]) => ({
      field,
      schema: isObject(schema) ? schema : {},
      required: requiredBy(shared).includes(field),
    })),
    ...declared.map(([field, schema]) => ({
      field,
      schema: nested.add(schema),
      required: schema.default === undefined,
    })),
  ];
  return {
    name,
    description: template.description ?? `Runs the plan "${template.name}" of the agent "${agent.name}".`,
    parameters: Object.fromEntries(fields.map(({ field, ...rest }) => [field, { ...rest, rule: is.anything }])),
    definitions: nested.definitions,
    async toRequest(inputs) {
      await checkAgainstAgent(agent, (await applyTemplate(template, inputs)).inputs);
      return { agent: agent.name, template: template.name, inputs };
    },
  };
}

function requiredBy(schema: JsonObject | undefined): unknown[] {
  return Array.isArray(schema?.required) ? schema.required : [];
}

function checkAgainstAgent({ name, input }: Agent, inputs: JsonObject): Promise<unknown> {
  return checkInputs(input, inputs, name);
}

// A tool's parameters, from which come both its JSON Schema and the check of a call.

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
class NestedSchemas {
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
