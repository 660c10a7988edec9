import type { Profile } from '../core/contracts/activities.js';
import type { ToolPolicy } from '../core/contracts/calls.js';
import { messageOf, YnuoError } from '../core/errors.js';
import { clip, type JsonObject } from '../core/json.js';
import { timeoutOf } from '../effects/delivery.js';
import { fallbackName } from '../tools/define-tool.js';
import type { Tool } from '../tools/tool.js';
import { modelFor } from './ask-model.js';
import { isSearchable } from './searchable.js';
import type { TaskContext } from './task-context.js';

export function hasModel(task: TaskContext): boolean {
  return (['planner', 'executor'] as const).some((role) => modelFor(task, role) !== undefined);
}

export function resourceOf(tool: Tool, context: JsonObject): ToolPolicy['resource'] {
  if (!tool.resource) return undefined;
  const { name, limit } = tool.resource;
  try {
    const named = typeof name === 'function' ? name(context) : name;
    if (typeof named !== 'string' || named === '') throw new Error('it gave no text');
    return { name: named, limit, timeout: timeoutOf(tool) };
  } catch (error) {
    throw new YnuoError(
      'invalid_resource',
      `The resource name of ${tool.name} failed: ${messageOf(error)}. Check the task's context.`,
    );
  }
}

function policyOf(tool: Tool, context: JsonObject): ToolPolicy {
  const { effect, untrusted } = tool;
  return {
    write: effect !== 'read' || undefined,
    untrusted,
    fallback: fallbackName(tool),
    resource: resourceOf(tool, context),
  };
}

export async function profileOf(task: TaskContext): Promise<Profile> {
  const { agent, goal, principal, limits, deadline, context, session } = task.record;
  const { rollback = true, observer, memory } = task.agent.definition;
  const policies = [...task.agent.tools.values()].map((tool): [string, ToolPolicy] => [
    tool.name,
    policyOf(tool, context),
  ]);
  return {
    ...{ agent, limits, deadline, rollback },
    goal: clip(await task.redactor.mask(goal), 300),
    principal: principal && clip(principal.id, 250),
    searchable: await isSearchable(task.runtime),
    hasModel: hasModel(task),
    observed: Boolean(observer),
    learns: Boolean(memory) || session !== undefined,
    tools: policies.filter(([, policy]) => Object.values(policy).some(Boolean)),
  };
}
