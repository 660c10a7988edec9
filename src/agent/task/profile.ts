import { Context } from '@temporalio/activity';
import { LRUCache } from 'lru-cache';
import type { Profile } from '../../core/contracts/activities.js';
import type { ToolPolicy } from '../../core/contracts/calls.js';
import { clip } from '../../core/json.js';
import { memoChars, searchAttributes } from '../../core/names.js';
import type { Plan } from '../../core/plans/plan.js';
import { standInFor } from '../../define/agents/available-tools.js';
import { policyOf } from '../../define/tools/tool-policy.js';
import { hasModel } from '../../runtime/models/ask-model.js';
import type { Runtime, TaskContext } from '../../runtime/task-context.js';

const probeTimeout = 3_000;
const answers = new LRUCache<Runtime, Promise<boolean>>({ max: 100, ttl: 60_000 });

export async function profileOf(task: TaskContext, plan?: Plan): Promise<Profile> {
  const { agent, goal, principal, limits, deadline, context } = task.record;
  const { rollback = true, observer, memory, onWaiting } = task.agent.definition;
  const standIns = (plan?.steps ?? []).flatMap((step) => ('tool' in step && standInFor(task.agent, step.tool)) || []);
  const policies = [...task.agent.tools.values(), ...standIns].map((tool): [string, ToolPolicy] => [
    tool.name,
    policyOf(tool, context),
  ]);
  return {
    agent,
    limits,
    deadline,
    rollback,
    goal: clip(await task.redactor.mask(goal), 300),
    principal: principal && clip(principal.id, memoChars),
    searchable: await isSearchable(task.runtime),
    hasModel: hasModel(task),
    observed: Boolean(observer),
    learns: Boolean(memory) && !task.isDryRun && !task.rehearsal?.playback,
    dryRun: task.isDryRun || undefined,
    liveness: task.runtime.heartbeatTimeout,
    announces: (onWaiting && !task.rehearsal) || undefined,
    tools: policies.filter(([, policy]) => Object.values(policy).some(Boolean)),
  };
}

/** Whether the namespace has Ynuo's search attributes. A workflow that sets one which it lacks can't go on. */
function isSearchable(runtime: Runtime): Promise<boolean> {
  const answer = answers.get(runtime) ?? probe().catch(() => false);
  answers.set(runtime, answer, { noUpdateTTL: true });
  return answer;
}

/** By a query, because Temporal Cloud doesn't let a worker list the attributes. */
async function probe(): Promise<boolean> {
  const { client } = Context.current();
  const query = Object.values(searchAttributes).map(({ name }) => `${name} = 'none'`);
  await client.withDeadline(Date.now() + probeTimeout, () => client.workflow.count(query.join(' AND ')));
  return true;
}
