import type { LoadedAgent } from '../../agents/load-agent.js';
import { YnuoError } from '../../core/errors.js';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import type { Mode } from '../../core/plan.js';
import type { TaskRequest } from '../../core/task.js';
import { resolveModel } from '../../model/config.js';
import { checkPlan, describeProblems } from '../../plans/check-plan.js';
import { checkRequest } from '../../plans/check-request.js';
import { planContextFor } from '../../plans/plan-context.js';
import { readPlanFile } from '../../plans/plan-file.js';
import { applyTemplate, findTemplate } from '../../plans/templates.js';
import { validate } from '../../tools/schema.js';
import type { ConfigOption } from './config.js';
import { inputSchemas } from './input-schemas.js';
import { readPairs, readValue } from './values.js';

/** The options that `run` and `start` share. */
export interface RequestOptions extends ConfigOption {
  agent?: string;
  plan?: string;
  template?: string;
  input?: string[];
  interactive?: boolean;
  id?: string;
  mode?: Mode;
  session?: string;
  principal?: string;
  permission?: string[];
  context?: string[];
  limit?: string[];
  priority?: number;
  taskQueue?: string;
  json?: boolean;
}

/** Inputs or a mode with nothing to do are a mistake to report, not a wish to resume. */
export function asksForWork(goal: string | undefined, { plan, template, input, mode }: RequestOptions): boolean {
  return (goal ?? plan ?? template ?? input ?? mode) !== undefined;
}

function objectOf(pairs: [string, string][], schemas: Record<string, unknown> = {}): JsonObject {
  return Object.fromEntries(pairs.map(([name, text]) => [name, readValue(text, schemas[name])]));
}

function readContext(values: string[]): JsonObject {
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

/** Refuses here what the task would refuse at its start. */
export async function checkAgainst(
  agent: LoadedAgent,
  request: TaskRequest,
  source: string,
  runsHere: boolean,
): Promise<void> {
  const given = request.inputs ?? {};
  const { plan, inputs } = request.template
    ? await applyTemplate(findTemplate(agent, request.template), given)
    : { plan: request.plan, inputs: given };
  const { name, input, model, memory } = agent.definition;
  const checked = input ? await validate(input, inputs) : { ok: true as const, value: inputs };
  if (!checked.ok) {
    throw new YnuoError('invalid_inputs', `The inputs don't fit the agent "${name}": ${checked.problems.join('; ')}`);
  }
  // A worker elsewhere has an environment of its own.
  const hasModel = !runsHere || resolveModel(model, 'executor', request.context ?? {}) !== undefined;
  if (plan === undefined) {
    // An agent with memory may have learned a plan for the goal.
    if (hasModel || memory || resolveModel(model, 'planner', request.context ?? {})) return;
    throw new YnuoError(
      'no_model',
      `The agent "${name}" has no model to work on a goal. Set OPENAI_API_KEY, or OPENAI_BASE_URL and YNUO_MODEL, or give --plan or --template.`,
    );
  }
  const context = planContextFor(agent, {
    author: 'caller',
    principal: request.principal,
    inputs: checked.value as JsonObject,
    hasModel,
  });
  const outcome = await checkPlan(plan, context);
  if (!outcome.ok) throw new YnuoError('invalid_plan', `${source} cannot run.\n${describeProblems(outcome.problems)}`);
}

/** The request that a command line describes, checked as far as the agent is known. */
export async function readRequest(
  goal: string | undefined,
  options: RequestOptions,
  agent?: LoadedAgent,
  { runsHere } = { runsHere: true },
): Promise<TaskRequest> {
  const { template, principal, permission } = options;
  if (permission && principal === undefined) {
    throw new YnuoError('bad_usage', '--permission needs --principal, to say whose permission it is.');
  }
  const plan = options.plan === undefined ? undefined : await readPlanFile(options.plan);
  const schemas = agent && inputSchemas(agent, { template, plan });
  const fields = {
    agent: agent?.definition.name ?? options.agent,
    goal,
    plan,
    template,
    inputs: options.input && objectOf(readPairs('--input', options.input), schemas),
    mode: options.mode,
    principal: principal === undefined ? undefined : { id: principal, permissions: permission },
    context: options.context && readContext(options.context),
    session: options.session,
    priority: options.priority,
    limits: options.limit && readLimits(options.limit),
    interactive: options.interactive === false ? false : undefined,
  };
  const request = checkRequest(fields);
  if (agent) await checkAgainst(agent, request, options.plan ?? `The template "${template}"`, runsHere);
  return request;
}
