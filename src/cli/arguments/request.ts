import { YnuoError } from '../../core/errors.js';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import type { Mode } from '../../core/plans/plan.js';
import { soleReference } from '../../core/plans/references.js';
import type { TaskRequest } from '../../core/task.js';
import type { LoadedAgent } from '../../define/agents/load-agent.js';
import { precheckRequest } from '../../define/agents/precheck-request.js';
import { findTemplate } from '../../define/agents/templates.js';
import { checkRequest } from '../../define/plans/check-request.js';
import { readPlanFile } from '../../define/plans/plan-file.js';
import { type Schema, toJsonSchema } from '../../platform/schemas/schema.js';
import type { ConfigOption } from '../project/config.js';
import { readLabels, readPairs, readValue } from './values.js';

type Schemas = Record<string, unknown>;

/** The options that `run` and `start` share. */
export interface RequestOptions extends ConfigOption {
  agent?: string;
  plan?: string;
  template?: string;
  input?: string[];
  interactive?: boolean;
  approvePlan?: boolean;
  id?: string;
  mode?: Mode;
  session?: string;
  principal?: string;
  permission?: string[];
  context?: string[];
  limit?: string[];
  label?: string[];
  priority?: number;
  taskQueue?: string;
  json?: boolean;
  unmask?: boolean;
}

/** Inputs or a mode alone count too, so that they are reported as a mistake and don't resume open tasks. */
export function hasRequest(goal: string | undefined, { plan, template, input, mode }: RequestOptions): boolean {
  return (goal ?? plan ?? template ?? input ?? mode) !== undefined;
}

function objectOf(pairs: [string, string][], schemas: Record<string, unknown> = {}): JsonObject {
  return Object.fromEntries(pairs.map(([name, text]) => [name, readValue(text, schemas[name])]));
}

export function readContext(values: string[]): JsonObject {
  const entries = values.flatMap((text): [string, Json][] => {
    const whole = readValue(text);
    return Object.entries(isObject(whole) ? whole : objectOf(readPairs('--context', [text])));
  });
  return Object.fromEntries(entries);
}

function readLimits(values: string[]): JsonObject {
  const pairs = readPairs('--limit', values);
  return Object.fromEntries(pairs.map(([name, text]) => [name, readValue(text, { type: 'number' })]));
}

/** The request that a command line describes, checked as far as the agent is known. */
export async function readRequest(
  goal: string | undefined,
  options: RequestOptions,
  agent?: LoadedAgent,
  { runsHere } = { runsHere: true },
): Promise<TaskRequest> {
  const request = checkRequest(await readRequestFields(goal, options, agent));
  if (agent) await precheckRequest(agent, request, options.plan ?? `The template "${options.template}"`, runsHere);
  return request;
}

export async function readRequestFields(
  goal: string | undefined,
  options: RequestOptions,
  agent?: LoadedAgent,
): Promise<object> {
  const { template, principal, permission } = options;
  if (permission && principal === undefined) {
    throw new YnuoError('bad_usage', '--permission needs --principal, to say whose permission it is.');
  }
  const plan = options.plan === undefined ? undefined : await readPlanFile(options.plan);
  const schemas = agent && inputSchemas(agent, { template, plan });
  return {
    agent: agent?.definition.name ?? options.agent,
    goal,
    plan,
    template,
    inputs: options.input && objectOf(readPairs('--input', options.input), schemas),
    mode: options.mode,
    principal: principal === undefined ? undefined : { id: principal, permissions: permission },
    context: options.context && readContext(options.context),
    session: options.session,
    labels: readLabels(options.label),
    priority: options.priority,
    limits: options.limit && readLimits(options.limit),
    interactive: options.interactive === false ? false : undefined,
    approvePlan: options.approvePlan,
  };
}

function fieldsOf(schema: Schema | undefined): Schemas {
  const properties = schema && toJsonSchema(schema, 'input').properties;
  return isObject(properties) ? properties : {};
}

/** The inputs that a plan, not yet checked, passes whole as an argument of a tool. */
function passedToTools(agent: LoadedAgent, plan: unknown): Schemas {
  const steps = isObject(plan) && Array.isArray(plan.steps) ? plan.steps.filter(isObject) : [];
  const entries = steps.flatMap(({ tool, args }) =>
    Object.entries(isObject(args) ? args : {}).flatMap(([field, value]) => {
      const reference = soleReference(value);
      const name = reference?.root === 'inputs' && reference.path.length === 1 && reference.path[0];
      const schema = name && typeof tool === 'string' && fieldsOf(agent.tools.get(tool)?.input)[field];
      return isObject(schema) && Object.keys(schema).length > 0 ? [[name, schema]] : [];
    }),
  );
  return Object.fromEntries(entries);
}

/** Each input's type, where it is known, so that `--input id=1042` is read as the text or number that is wanted. */
function inputSchemas(agent: LoadedAgent, { template, plan }: { template?: string; plan?: unknown }): Schemas {
  return {
    ...passedToTools(agent, plan),
    ...fieldsOf(agent.definition.input),
    ...(template && findTemplate(agent, template).inputs),
  };
}
