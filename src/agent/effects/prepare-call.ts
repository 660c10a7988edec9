import type { CallRequest } from '../../core/contracts/calls.js';
import { YnuoError } from '../../core/errors.js';
import { asSentence, type Json } from '../../core/json.js';
import { resolveReferences } from '../../core/references.js';
import { missingPermissions } from '../../define/tools/permissions.js';
import type { Tool } from '../../define/tools/tool.js';
import { resourceOf } from '../../define/tools/tool-policy.js';
import { digest } from '../../platform/digest.js';
import { dropOptionalNulls, validate } from '../../platform/schemas/schema.js';
import { type LedgerEntry, unsentCall } from '../../platform/store/ledger.js';
import { currentRun } from '../../runtime/current-run.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { correctedArgs } from '../memory/recall.js';
import { fingerprintOf } from './call-identity.js';

export interface PreparedCall {
  tool: Tool;
  /** The arguments as the tool gets them. */
  parsed: unknown;
  intent: LedgerEntry;
  /** The ledger knows the call, so it has passed its guards before. */
  recorded: boolean;
}

/** Works out a call's arguments and request ID. Throws where the task may not make it, or it is invalid. */
export async function prepareCall(task: TaskContext, tool: Tool, request: CallRequest): Promise<PreparedCall> {
  checkPermission(task, tool, request);
  const { record } = task;
  const effect = tool.effect ?? 'write';
  const stated = dropOptionalNulls(tool.input, await argumentsOf(task, request));
  const args = effect === 'read' ? await correctedArgs(task, tool.name, stated) : stated;
  // A copy, because a tool may change its arguments, and other calls read the same values.
  const valid = await validate(tool.input, structuredClone(tool.unmask ? await task.redactor.restore(args) : args));
  if (!valid.ok) {
    const hidden = !tool.unmask && (await task.redactor.restore(args)) !== args;
    const hint = hidden ? ' They hold placeholders for masked values, which a tool gets back with `unmask: true`.' : '';
    throw new YnuoError(
      'invalid_arguments',
      `The arguments of ${tool.name} are invalid: ${asSentence(valid.problems.join('; '))}${hint}`,
    );
  }

  let requestId = digest(record.root, record.path, request.step.id, request.item, request.position, tool.name, args);
  let entry = await task.store.ledger.get(requestId);
  // The other side would take a write that was undone for a duplicate, so making it again needs a new ID.
  while (entry?.state === 'undone') {
    requestId = digest(requestId, 'again');
    entry = await task.store.ledger.get(requestId);
  }
  const masked = await task.redactor.mask(args);
  const intent: LedgerEntry = {
    ...unsentCall,
    requestId,
    effect,
    task: record.key,
    path: record.path,
    taskQueue: record.taskQueue,
    stepId: request.step.id,
    tool: tool.name,
    fingerprint: fingerprintOf(tool.name, masked),
    args: await task.save(masked),
    maskedForRecord: masked !== args || undefined,
    resource: resourceOf(tool, record.context),
    runId: currentRun().runId,
  };
  return { tool, parsed: valid.value, intent, recorded: entry !== undefined };
}

/** The plan check refuses such calls too, but a model's call in a ReAct turn or a repair never passes that check. */
function checkPermission(task: TaskContext, tool: Tool, { fallbackFor }: CallRequest): void {
  const { principal, order } = task.record;
  const missing = missingPermissions(tool, principal).join(' and ');
  if (missing) {
    const who = principal ? `The principal "${principal.id}" lacks it.` : 'The task has no principal.';
    throw new YnuoError('permission_denied', `${tool.name} needs the permission ${missing}. ${who}`);
  }
  if (order?.tools && !order.tools.includes(fallbackFor ?? tool.name)) {
    throw new YnuoError('permission_denied', `This sub-agent was not given the tool ${tool.name}.`);
  }
}

async function argumentsOf(task: TaskContext, request: CallRequest): Promise<Json> {
  if (request.args) return task.load(request.args);
  const { step } = request;
  return resolveReferences(('args' in step ? step.args : undefined) ?? {}, await task.stepBindings(request));
}
