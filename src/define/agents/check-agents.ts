import { YnuoError } from '../../core/errors.js';
import * as is from '../../core/fields.js';
import { isObject } from '../../core/json.js';
import { quote } from '../../core/suggest.js';
import { checkEmbeddingModel, checkModelOption } from '../../platform/model/config.js';
import { checkRedactionOptions } from '../../platform/redaction/options.js';
import { isOrigin } from '../../platform/web/address.js';
import { limitProblems } from '../plans/check-limits.js';
import { schemaRule } from '../tools/define-tool.js';
import { agentCapProblems, capList } from '../tools/rules.js';
import type { Agent } from './agent.js';
import { collectTools, isToolSource } from './collect-tools.js';

const agentFields: Record<keyof Agent, is.Rule> = {
  name: is.required(is.filledText),
  description: is.text,
  version: is.filledText,
  instructions: is.either(is.text, is.callable),
  tools: is.list,
  model: is.anything,
  embeddingModel: is.anything,
  limits: is.object,
  templates: is.rule('a list of templates and file paths, or plans by name', is.either(is.list, is.object).test),
  memory: is.either(is.flag, is.object),
  team: is.list,
  taskType: is.filledText,
  subAgents: is.flag,
  observer: is.either(is.flag, is.object),
  input: schemaRule,
  output: schemaRule,
  rollback: is.flag,
  approveAfterUntrusted: is.flag,
  approvePlan: is.flag,
  policy: is.callable,
  caps: capList,
  onWaiting: is.callable,
  onEnd: is.callable,
  attachments: is.object,
  redact: is.anything,
  taskQueue: is.filledText,
};

const memoryFields: is.Fields = { notes: is.flag, templates: is.flag };
const attachmentFields: is.Fields = {
  allowPrivate: is.either(
    is.flag,
    is.listOf(is.rule('an origin', isOrigin), 'a list of origins such as "http://files:9000"'),
  ),
};
const observerFields: is.Fields = { instructions: is.text, model: is.anything };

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
  if (!isObject(agent)) {
    const found = is.describeValue(agent);
    throw new YnuoError('invalid_agent', `An agent must be an object, as from defineAgent, not ${found}.`);
  }
  const problems = [
    ...is.fieldProblems(agent, agentFields),
    ...agentCapProblems(agent.caps),
    ...(isObject(agent.limits) ? limitProblems(agent.limits) : []),
    ...(isObject(agent.memory) ? is.fieldProblems(agent.memory, memoryFields, 'memory.') : []),
    ...(isObject(agent.observer) ? is.fieldProblems(agent.observer, observerFields, 'observer.') : []),
    ...(isObject(agent.attachments) ? is.fieldProblems(agent.attachments, attachmentFields, 'attachments.') : []),
    ...(agent.name === 'self' ? ['has the name that plans use for a temporary sub-agent. Rename it.'] : []),
  ];
  if (problems.length === 0) {
    const observerModel = isObject(agent.observer) ? agent.observer.model : undefined;
    for (const model of [agent.model, observerModel]) checkModelOption(model);
    checkEmbeddingModel(agent.embeddingModel);
    checkRedactionOptions(agent.redact);
    return;
  }
  const subject = typeof agent.name === 'string' ? `The agent ${quote(agent.name)}` : 'An agent';
  throw new YnuoError('invalid_agent', problems.map((problem) => `${subject} ${problem}`).join('\n'));
}
