import { z } from 'zod';
import { YnuoError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { quote } from '../../core/suggest.js';
import { checkEmbeddingModel, checkModelOption } from '../../platform/model/config.js';
import * as is from '../../platform/options.js';
import { checkRedactionOptions } from '../../platform/redaction/options.js';
import { isOrigin } from '../../platform/web/address.js';
import { limitsSchema } from '../plans/limits.js';
import { userSchema } from '../tools/define-tool.js';
import { agentCaps } from '../tools/rules.js';
import type { Agent } from './agent.js';
import { collectTools, isToolSource } from './collect-tools.js';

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
