import type { Json } from '../core/json.js';
import { digest } from '../store/digest.js';
import type { LedgerEntry } from '../store/ledger.js';
import { fallbackName } from '../tools/define-tool.js';
import { dropOptionalNulls } from '../tools/schema.js';
import type { TaskContext } from './task-context.js';

/** The same for two calls of one tool with equal arguments, wherever in a task they are made. */
export function fingerprintOf(tool: string, maskedArgs: Json): string {
  return digest(tool, maskedArgs).slice(0, 16);
}

/** The writes in force that the task or a sub-agent made with these arguments, by the tool or by a fallback of it. */
export async function writesLike(task: TaskContext, name: string, maskedArgs: Json): Promise<LedgerEntry[]> {
  const tool = task.agent.tools.get(name);
  const args = tool ? dropOptionalNulls(tool.input, maskedArgs) : maskedArgs;
  const own = await task.store.ledger.writesLike(task.record.root, fingerprintOf(name, args));
  const fallback = tool && fallbackName(tool);
  return fallback === undefined ? own : [...own, ...(await writesLike(task, fallback, maskedArgs))];
}
