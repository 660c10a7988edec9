import type { Json } from '../core/json.js';
import { digest } from '../store/digest.js';
import { dropOptionalNulls } from '../tools/schema.js';
import type { TaskContext } from './task-context.js';

/** The same for two calls of one tool with equal arguments, wherever in a task they are made. */
export function fingerprintOf(tool: string, maskedArgs: Json): string {
  return digest(tool, maskedArgs).slice(0, 16);
}

/** Whether the task or a sub-agent has already made this write, and it is still in force. */
export async function repeatsWrite(task: TaskContext, tool: string, args: Json): Promise<boolean> {
  const input = task.agent.tools.get(tool)?.input;
  const masked = await task.redactor.mask(input ? dropOptionalNulls(input, args) : args);
  return (await task.store.ledger.writesLike(task.record.root, fingerprintOf(tool, masked))).length > 0;
}
