import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import type { Agent } from '../../define/agents/agent.js';
import {
  type ModelConfig,
  type Role,
  resolveEmbeddingModel,
  resolveModel,
  withFallbacks,
} from '../../platform/model/config.js';
import { type Finding, failed, warning } from './finding.js';

export interface UsedModel {
  config: ModelConfig;
  kind: 'language' | 'embedding';
  /** Only an executor is offered tools. */
  callsTools: boolean;
}

const roles: Role[] = ['planner', 'executor', 'reflector', 'observer'];

/** Each model that the agents may use, once, with the fallbacks. `findings` has the agents whose model is not known. */
export function findModels(agents: Agent[], context?: JsonObject): { models: UsedModel[]; findings: Finding[] } {
  const models: UsedModel[] = [];
  const findings: Finding[] = [];
  const add = (first: ModelConfig | undefined, kind: UsedModel['kind'], callsTools = false): void => {
    for (const { fallback: _, ...config } of first ? withFallbacks(first) : []) {
      const known = models.find((model) => model.kind === kind && isSame(model.config, config));
      if (known) known.callsTools ||= callsTools;
      else models.push({ config, kind, callsTools });
    }
  };

  for (const agent of agents) {
    const check = `Model of ${agent.name}`;
    try {
      add(resolveEmbeddingModel(agent.embeddingModel), 'embedding');
      const settled = { ...agent, model: askedOnce(agent.model) };
      const chosen = roles.map((role) => resolveModel(modelOptionFor(settled, role), role, context ?? {}));
      for (const [index, role] of roles.entries()) add(chosen[index], 'language', role === 'executor');
      if (chosen.some(Boolean)) continue;
      const remedy = 'For goals, set OPENAI_API_KEY, or OPENAI_BASE_URL and YNUO_MODEL, or give the agent a model.';
      findings.push({ check, ...warning(`It has none, so it runs only plans and templates of tool calls. ${remedy}`) });
    } catch (error) {
      const needsContext = !context && roles.some((role) => typeof modelOptionFor(agent, role) === 'function');
      const message = messageOf(error);
      findings.push({
        check,
        ...(needsContext
          ? warning(`${message} It had no context, so give it a task's with --context.`)
          : failed(message)),
      });
    }
  }
  return { models, findings };
}

/** An AI SDK model hides its address and key, so only the same object is known to be the same model. */
function isSame(a: ModelConfig, b: ModelConfig): boolean {
  return a.provider === b.provider && isDeepStrictEqual(a, b);
}

/** A function may make a new AI SDK model at each call, and each would be checked and billed. */
function askedOnce(option: Agent['model']): Agent['model'] {
  if (typeof option !== 'function') return option;
  let choice: ReturnType<typeof option> | undefined;
  return (context) => (choice ??= option(context));
}

function modelOptionFor({ model, observer }: Agent, role: Role): Agent['model'] {
  return (role === 'observer' && typeof observer === 'object' ? observer.model : undefined) ?? model;
}
