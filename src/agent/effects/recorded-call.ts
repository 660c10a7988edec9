import type { Write } from '../../core/contracts/calls.js';
import { YnuoError } from '../../core/errors.js';
import { retrySourcesOf, standInFor } from '../../define/agents/available-tools.js';
import type { Tool } from '../../define/tools/tool.js';
import { fromTypedJson, type TypedJson } from '../../platform/schemas/typed-json.js';
import type { LedgerEntry } from '../../platform/store/effects/ledger.js';
import { rememberShape } from '../../runtime/prompts/result-shapes.js';
import { loadTaskContext, NotOnThisWorker, type Runtime, type TaskContext } from '../../runtime/task-context.js';
import { parseArguments, pinnedValues } from './arguments/pinned-arguments.js';
import { unmaskArguments } from './arguments/unmasking.js';
import type { Delivery } from './delivery.js';
import { asRehearsed } from './rehearsed-call.js';
import { type Inspected, inspectResult } from './results.js';

export async function findTool(task: TaskContext, name: string): Promise<Tool> {
  // A temporary sub-agent's copy would miss tools that come now.
  const agent = task.runtime.agents.get(task.record.agent) ?? task.agent;
  await retrySourcesOf(agent, name, task.signal);
  const tool = agent.tools.get(name) ?? standInFor(agent, name);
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
  await task.loadAttachments();
  const tool = await findTool(task, entry.tool);
  return { task, tool, entry, args: await sentArguments(task, tool, entry) };
}

/** The values that the tool got, whatever its schema has become since. */
export async function sentArguments(task: TaskContext, tool: Tool, entry: LedgerEntry): Promise<unknown> {
  const masked = await task.load(entry.args);
  const given = entry.maskedForRecord ? await task.redactor.restore(masked) : await unmaskArguments(task, tool, masked);
  if (entry.pinned) return (await pinnedValues(task, tool, entry.pinned, given)).parsed;
  // Format 1 has no pin. A schema that now refuses the arguments is no reason to leave a write in force.
  return parseArguments(tool, given).catch(() => structuredClone(given));
}

/** What a write returned, with its real values and types. */
export async function recordedOutput(task: TaskContext, { output, outputTypes }: LedgerEntry): Promise<unknown> {
  const json = output ? await task.load(output) : null;
  const types = outputTypes ? ((await task.load(outputTypes)) as TypedJson['types']) : [];
  return fromTypedJson(await task.redactor.restore({ json, types }));
}

export function deliveryOf(
  task: TaskContext,
  tool: Tool,
  { intent, args, decision }: { intent: LedgerEntry; args: unknown; decision: string },
): Delivery {
  const inspect = async (returned: unknown): Promise<Inspected> => {
    const inspected = await inspectResult(tool, args, returned);
    if (inspected.output && !inspected.reason) rememberShape(task, tool, inspected.output.json);
    return inspected;
  };
  const delivery = { task, tool, args, intent, decision, inspect, reconcile: tool.reconcile?.bind(tool, args) };
  return task.rehearsal ? asRehearsed(delivery, task.rehearsal) : delivery;
}
