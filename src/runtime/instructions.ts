import { describeValue } from '../core/fields.js';
import type { Agent } from '../define/agents/agent.js';
import { callUserSync } from '../platform/user-code.js';
import type { TaskContext } from './task-context.js';

/** An agent's instructions for this task's context. A sub-agent's task has its controller's context. */
export function instructionsFor(task: TaskContext, agent: Agent = task.agent.definition): string | undefined {
  const { instructions, name } = agent;
  if (typeof instructions !== 'function') return instructions;
  return callUserSync(`the "instructions" function of the agent "${name}"`, () => instructions(task.record.context), {
    code: 'invalid_agent',
    check(value) {
      if (typeof value !== 'string') throw new Error(`It returned ${describeValue(value)}, and must return a text.`);
    },
  });
}
