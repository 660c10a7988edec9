import type { JsonObject } from '../core/json.js';
import type { Agent } from '../define/agents/agent.js';
import type { LoadedAgent } from '../define/agents/load-agent.js';
import { type Role, resolveEmbeddingModel, resolveModel } from '../platform/model/config.js';
import { minSecretLength, type RedactionOptions } from '../platform/redaction/options.js';
import { copyAgents } from '../rehearsal/agents.js';
import type { EvalTools } from './eval-tools.js';
import type { ModelProxy } from './model-proxy.js';

const roles: Role[] = ['planner', 'executor', 'reflector', 'observer'];

/** What any of the agents would mask, and these credentials. */
export function redactionOf(agents: Map<string, LoadedAgent>, credentials: string[] = []): RedactionOptions {
  const all = [...agents.values()].map(({ definition }) => definition.redact ?? {});
  const secrets = [...all.flatMap(({ secrets = [] }) => secrets), ...credentials];
  return {
    secrets: secrets.filter((secret) => secret.length >= minSecretLength),
    patterns: all.flatMap(({ patterns = [] }) => patterns),
  };
}

/** Copies an agent and its team for one run, with the run's tools and with models that go through its proxy. */
export function agentsForRun(
  agents: Map<string, LoadedAgent>,
  { definition }: LoadedAgent,
  { tools, proxy, context }: { tools: EvalTools; proxy: ModelProxy; context: JsonObject },
): Agent[] {
  return copyAgents([definition], ({ name, model, observer, embeddingModel }) => {
    const observerModel = typeof observer === 'object' ? observer.model : undefined;
    const byRole = roles.map((role) => {
      const option = role === 'observer' ? (observerModel ?? model) : model;
      return [role, proxy.model(`${name}/${role}`, () => resolveModel(option, role, context))];
    });
    return {
      tools: agents.get(name)?.offered.map((tool) => tools.withoutResource(tool)),
      model: Object.fromEntries(byRole),
      observer: typeof observer === 'object' ? { ...observer, model: undefined } : observer,
      embeddingModel: proxy.model(`${name}/embedding`, () => resolveEmbeddingModel(embeddingModel)),
    };
  });
}
