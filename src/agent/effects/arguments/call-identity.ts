import type { Json } from '../../../core/json.js';
import { fallbackName } from '../../../define/tools/define-tool.js';
import { digest } from '../../../platform/digest.js';
import { dropOptionalNulls } from '../../../platform/schemas/schema.js';
import type { LedgerEntry } from '../../../platform/store/effects/ledger.js';
import type { TaskContext } from '../../../runtime/task-context.js';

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

/** The tool, and those whose fallback it is, which do the same job. */
export function withPrimaries({ agent }: TaskContext, name: string): string[] {
  const names = new Set([name]);
  for (const known of names)
    for (const tool of agent.tools.values()) if (tool.fallback && fallbackName(tool) === known) names.add(tool.name);
  return [...names];
}
