import type { Profile } from '../../core/contracts/activities.js';
import type { ToolPolicy } from '../../core/contracts/calls.js';
import { clip } from '../../core/json.js';
import { memoChars } from '../../core/names.js';
import type { Plan } from '../../core/plan.js';
import { standInFor } from '../../define/agents/unavailable-tools.js';
import { policyOf } from '../../define/tools/tool-policy.js';
import { hasModel } from '../../runtime/ask-model.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { isSearchable } from './searchable.js';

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
