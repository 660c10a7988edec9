import type { Write } from '../../core/contracts/calls.js';
import { YnuoError } from '../../core/errors.js';
import type { Tool } from '../../define/tools/tool.js';
import { validate } from '../../platform/schemas/schema.js';
import type { LedgerEntry } from '../../platform/store/ledger.js';
import type { Runtime } from '../../runtime/task-context.js';
import { loadTaskContext, NotOnThisWorker, type TaskContext } from '../../runtime/task-context.js';

export function findTool(task: TaskContext, name: string): Tool {
  const tool = task.agent.tools.get(name);
  if (tool) return tool;
  throw new NotOnThisWorker(
    'unknown_tool',
    `This worker lacks the tool "${name}" of the agent "${task.record.agent}". Deploy a worker that has it.`,
  );
}

export function writeOf({ requestId, path, stepId, tool, taskQueue, sequence, resource }: LedgerEntry): Write {
  return { requestId, stepId: path + stepId, tool, taskQueue, sequence, resource };
}

export async function entryOf({ store }: Runtime, requestId: string): Promise<LedgerEntry> {
  const entry = await store.ledger.get(requestId);
  if (entry) return entry;
  throw new YnuoError(
    'task_not_in_store',
    `This worker's store lacks the call ${requestId}. All workers need the same YNUO_DATABASE_URL or YNUO_HOME.`,
  );
}

/** A call from the ledger, with the task that made it (which may be a sub-agent) and the arguments that its tool got. */
export async function recordedCall(
  runtime: Runtime,
  requestId: string,
  signal: AbortSignal,
): Promise<{ task: TaskContext; tool: Tool; entry: LedgerEntry; args: unknown }> {
  const entry = await entryOf(runtime, requestId);
  const task = await loadTaskContext(runtime, entry.task, signal);
  const tool = findTool(task, entry.tool);
  const masked = await task.load(entry.args);
  const sent = structuredClone(tool.unmask || entry.maskedForRecord ? await task.redactor.restore(masked) : masked);
  // The schema may have changed since, which is no reason to leave a write in force.
  const parsed = await validate(tool.input, sent);
  return { task, tool, entry, args: parsed.ok ? parsed.value : sent };
}
