import { YnuoError } from '../../core/errors.js';
import { asSentence, type JsonObject, toJson } from '../../core/json.js';
import type { TaskRequest } from '../../core/task.js';
import { resolveModel } from '../../platform/model/config.js';
import { type Schema, validate } from '../../platform/schemas/schema.js';
import { checkPlan, describeProblems } from '../plans/check-plan.js';
import { planContextFor } from './available-tools.js';
import type { LoadedAgent } from './load-agent.js';
import { applyTemplate, findTemplate } from './templates.js';

/** Runs the checks that the task would run at its start, so that a bad request fails before it is sent. */
export async function precheckRequest(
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
  const parsed = await checkInputs(input, inputs, name);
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
    inputs: parsed,
    hasModel,
  });
  const outcome = await checkPlan(plan, context);
  if (!outcome.ok) throw new YnuoError('invalid_plan', `${source} cannot run.\n${describeProblems(outcome.problems)}`);
}

/** The inputs as the agent's schema parses them, as plain JSON. */
export async function checkInputs(schema: Schema | undefined, inputs: JsonObject, agent: string): Promise<JsonObject> {
  if (!schema) return inputs;
  const valid = await validate(schema, inputs);
  if (valid.ok) return toJson(valid.value) as JsonObject;
  const problems = asSentence(valid.problems.join('; '));
  throw new YnuoError('invalid_inputs', `The inputs don't fit the schema of the agent "${agent}": ${problems}`);
}
