import { toolIndexFor } from '../agent/routing/tool-index.js';
import { YnuoError } from '../core/errors.js';
import type { Agent } from '../define/agents/agent.js';
import { closeAgents, loadAgents } from '../define/agents/load-agent.js';
import type { Tool } from '../define/tools/tool.js';
import { resolveEmbeddingModel } from '../platform/model/config.js';
import * as is from '../platform/options.js';

const catalogues = new WeakMap<Agent, Promise<Tool[]>>();

/**
 * The names of the agent's tools that retrieval would shortlist for a query, best first. `limit` defaults to 10.
 * The agent's tools are read and indexed on the first call.
 */
export function searchTools(agent: Agent, query: string, { limit }?: { limit?: number }): Promise<string[]>;
export async function searchTools(agent: Agent, query: string, options: { limit?: number } = {}): Promise<string[]> {
  is.checkOptions('searchTools', options, is.options({ limit: is.anything }));
  const { limit = 10 } = options;
  if (typeof query !== 'string' || !Number.isInteger(limit) || limit < 1) {
    throw new YnuoError(
      'invalid_request',
      'searchTools needs a text as its query, and a whole number from 1 as its limit.',
    );
  }
  const catalogue = catalogues.get(agent) ?? catalogueOf(agent);
  catalogues.set(agent, catalogue);
  catalogue.catch(() => catalogues.delete(agent));
  const { tools } = await toolIndexFor(await catalogue).search(query, {
    embeddingModel: resolveEmbeddingModel(agent.embeddingModel),
  });
  return tools.slice(0, limit).map(({ name }) => name);
}

async function catalogueOf(agent: Agent): Promise<Tool[]> {
  const agents = await loadAgents([agent], { taskQueue: 'ynuo' });
  await closeAgents(agents);
  return agents.get(agent.name)?.offered ?? [];
}
