import { z } from 'zod';
import { YnuoError } from '../../core/errors.js';
import { isObject, type JsonObject, type JsonParts } from '../../core/json.js';
import { describeValue, quote, suggest } from '../../core/suggest.js';
import { checkEmbeddingModel, checkModelOption } from '../../platform/model/config.js';
import * as is from '../../platform/options.js';
import { checkRedactionOptions } from '../../platform/redaction/options.js';
import type { JsonSchema, Schema } from '../../platform/schemas/schema.js';
import { isOrigin } from '../../platform/web/address.js';
import { limitsSchema } from '../plans/limits.js';
import { checkTool, defineTool, fallbackName, userSchema } from '../tools/define-tool.js';
import { agentCaps } from '../tools/rules.js';
import type { Tool, ToolDefinition, ToolSource } from '../tools/tool.js';
import type { Agent } from './agent.js';

/** Checks the definition, and throws at once if it is invalid. */
export function defineAgent<Output extends Schema = Schema, Input extends Schema = Schema>(
  agent: Agent<Output, Input, JsonObject>,
): Agent<Output, Input> {
  checkAgents([agent]);
  return agent;
}

/** `defineTool` and `defineAgent` for tasks whose `context` has this type. Only the compiler checks it. */
export function withContext<Context extends { [Key in keyof Context]: JsonParts<Context[Key]> }>(): {
  defineTool<Input extends Schema, Output extends Schema = JsonSchema>(
    tool: ToolDefinition<Input, Output, Context>,
  ): Tool<Input, Output, Context>;
  defineAgent<Output extends Schema = Schema, Input extends Schema = Schema>(
    agent: Agent<Output, Input, Context>,
  ): Agent<Output, Input, Context>;
} {
  return { defineTool, defineAgent } as never;
}

const origins = z
  .array(z.custom(isOrigin).describe('an origin such as "http://files:9000"'))
  .describe('a list of origins such as "http://files:9000"');

const agentFields: is.Shape<keyof Agent> = {
  name: is.filledText,
  description: is.text,
  version: is.filledText,
  instructions: is.text.or(is.callable),
  tools: is.list,
  model: is.anything,
  embeddingModel: is.anything,
  limits: limitsSchema,
  templates: is.list.or(is.object).describe('a list of templates and file paths, or plans by name'),
  memory: is.flag.or(is.options({ notes: is.flag, templates: is.flag })),
  team: is.list,
  taskType: is.filledText,
  subAgents: is.flag,
  observer: is.flag.or(is.options({ instructions: is.text, model: is.anything })),
  input: userSchema,
  output: userSchema,
  rollback: is.flag,
  approveAfterUntrusted: is.flag,
  approvePlan: is.flag,
  policy: is.callable,
  caps: agentCaps,
  onWaiting: is.callable,
  onEnd: is.callable,
  attachments: is.options({ allowPrivate: is.flag.or(origins) }),
  redact: is.anything,
  taskQueue: is.filledText,
};

const agentSchema = is.options(agentFields, 'name').describe('an object, as from defineAgent');

/** Checks agents with their tools and teams, as far as that needs no tool source and no file. */
export function checkAgents(agents: unknown[]): void {
  const byName = new Map<string, Agent>();
  const visit = (agent: unknown, leaders: Agent[]): void => {
    checkOptions(agent);
    if (leaders.includes(agent)) {
      const circle = [...leaders.slice(leaders.indexOf(agent)), agent].map(({ name }) => name).join(' → ');
      throw new YnuoError('invalid_agent', `Teams form a cycle: ${circle}. Take one of these out of its team.`);
    }
    if (byName.get(agent.name) === agent) return;
    if (byName.has(agent.name)) {
      throw new YnuoError('invalid_agent', `Two different agents are named ${quote(agent.name)}. Rename one.`);
    }
    byName.set(agent.name, agent);
    const listed = agent.tools ?? [];
    const own = listed.filter((tool) => !isToolSource(tool));
    collectTools(agent.name, own, { complete: own.length === listed.length });
    for (const member of agent.team ?? []) visit(member, [...leaders, agent]);
  };
  for (const agent of agents) visit(agent, []);
}

function checkOptions(agent: unknown): asserts agent is Agent {
  const problems = is.problemsOf(agentSchema, agent);
  const { name, model, observer, embeddingModel, redact }: Partial<Agent> = Object(agent);
  if (name === 'self') problems.push('has the name that plans use for a temporary sub-agent. Rename it.');
  is.refuseAny('invalid_agent', typeof name === 'string' ? `The agent ${quote(name)}` : 'An agent', problems);
  checkModelOption(model);
  if (isObject(observer)) checkModelOption(observer.model);
  checkEmbeddingModel(embeddingModel);
  checkRedactionOptions(redact);
}

export function isToolSource(entry: unknown): entry is ToolSource {
  return typeof entry === 'object' && typeof Object(entry).load === 'function';
}

/**
 * An agent's tools and their fallbacks, checked and by name.
 * Until the list is `complete`, a fallback's name may belong to a tool that a source has yet to give.
 */
export function collectTools(agent: string, listed: unknown[], { complete }: { complete: boolean }): Map<string, Tool> {
  const refuse = (problem: string): YnuoError => new YnuoError('invalid_agent', `The agent ${quote(agent)} ${problem}`);
  const tools = new Map<string, Tool>();
  const found = new Set(listed);
  for (const tool of found) {
    if (!isObject(tool)) throw refuse(`has ${describeValue(tool)} among its tools. List tools from defineTool.`);
    checkTool(tool);
    if (tools.has(tool.name)) throw refuse(`has two different tools named ${quote(tool.name)}. Rename one.`);
    tools.set(tool.name, tool);
    if (typeof tool.fallback === 'object') found.add(tool.fallback);
  }

  for (const first of tools.values()) {
    const chain = new Set([first.name]);
    for (let tool: Tool | undefined = first; tool; ) {
      const name = fallbackName(tool);
      if (name === undefined) break;
      if (chain.has(name)) throw refuse(`has a cycle of fallbacks: ${[...chain, name].join(' → ')}. Remove one.`);
      if (complete && !tools.has(name)) {
        const others = [...tools.keys()].filter((other) => !chain.has(other));
        throw refuse(`lacks the tool ${quote(name)}, the fallback of ${quote(tool.name)}.${suggest(name, others)}`);
      }
      chain.add(name);
      tool = tools.get(name);
    }
  }
  return tools;
}

/** The agents, and the members of their teams at any depth. */
export function withTeams(agents: Agent[]): Agent[] {
  const everyone = new Set(agents);
  for (const { team = [] } of everyone) for (const member of team) everyone.add(member);
  return [...everyone];
}
