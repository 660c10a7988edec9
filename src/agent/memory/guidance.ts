import { digest } from '../../platform/digest.js';
import { instructionsFor } from '../../runtime/instructions.js';
import type { TaskContext } from '../../runtime/task-context.js';

/** Stands for what the planner is told that differs between tasks: the notes, and instructions made from the context. */
export function digestOfGuidance(task: TaskContext, notes: unknown): string {
  return typeof task.agent.definition.instructions === 'function'
    ? digest(notes, instructionsFor(task))
    : digest(notes);
}
