import type { Agent } from '../../define/agents/agent.js';
import type { TaskContext } from '../../runtime/task-context.js';

export function taskTypeOf({ taskType, name }: Agent): string {
  return taskType ?? name;
}

/** The sub-agent that the step names, then the others of its task type. */
export function subAgentsFor({ agent }: TaskContext, name: string): Agent[] {
  if (name === 'self') return [{ name: agent.definition.name }];
  const { team = [] } = agent.definition;
  const named = team.find((member) => member.name === name);
  return named ? [named, ...team.filter((member) => member !== named && taskTypeOf(member) === taskTypeOf(named))] : [];
}
