import { YnuoError } from '../../core/errors.js';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import type { Mode } from '../../core/plan.js';
import type { TaskRequest } from '../../core/task.js';
import type { LoadedAgent } from '../../define/agents/load-agent.js';
import { precheckRequest } from '../../define/agents/precheck-request.js';
import { checkRequest } from '../../define/plans/check-request.js';
import { readPlanFile } from '../../define/plans/plan-file.js';
import type { ConfigOption } from '../project/config.js';
import { inputSchemas } from './input-schemas.js';
import { readPairs, readValue } from './values.js';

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
    labels: options.label && Object.fromEntries(readPairs('--label', options.label)),
    priority: options.priority,
    limits: options.limit && readLimits(options.limit),
    interactive: options.interactive === false ? false : undefined,
    approvePlan: options.approvePlan,
  };
}
