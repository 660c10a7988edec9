// The checks that a valid call passes before its first attempt.

import type { CallRequest } from '../../core/contracts/calls.js';
import { messageOf, YnuoError } from '../../core/errors.js';
import { callToolOption } from '../../define/tools/tool-policy.js';
import type { LedgerEntry } from '../../platform/store/ledger.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { writesLike } from './call-identity.js';
import { callContext } from './delivery.js';
import type { PreparedCall } from './prepare-call.js';
import { whyRestoringNeedsApproval } from './unmasking.js';

/** The same write, if it was made for this work order before the order was reassigned or sent back. */
export async function inheritedWrite(task: TaskContext, { intent }: PreparedCall): Promise<LedgerEntry | undefined> {
  const { order, path } = task.record;
  if (intent.effect !== 'write' || !order?.writesDone.length) return undefined;
  const writes = await writesLike(task, intent.tool, await task.load(intent.args));
  return writes.find((write) => write.path.startsWith(order.stepPath) && !write.path.startsWith(path));
}

export async function refuseRepeats(
  task: TaskContext,
  request: CallRequest,
  { tool, intent }: PreparedCall,
): Promise<void> {
  if (request.wrongCalls?.includes(intent.fingerprint)) {
    throw new YnuoError(
      'repeated_call',
      `This exact call of ${tool.name} has already failed or been refused, so it was not sent again. Change the arguments, or use another tool.`,
    );
  }
  if (intent.effect !== 'write' || !request.revised || request.step.repeat) return;
  const writes = await writesLike(task, intent.tool, await task.load(intent.args));
  const earlier = writes.find(({ path, stepId }) => path !== intent.path || stepId !== intent.stepId);
  if (earlier) {
    throw new YnuoError(
      'repeated_write',
      `Step "${earlier.path}${earlier.stepId}" has already called ${earlier.tool} with these arguments. Use its result, or give the step "repeat: true" if a second call is meant.`,
    );
  }
}

/** Says why a person must approve the call, if one must and none has. */
export async function approvalNeeded(
  task: TaskContext,
  request: CallRequest,
  { tool, stated, parsed, intent, approved, changed }: PreparedCall,
): Promise<string | undefined> {
  if (approved && !changed) return undefined;
  if (changed && request.approved === intent.requestId)
    return `${tool.name} needs approval again, because its arguments now parse to other values than were approved.`;
  if (request.edits?.at(-1)?.tool === tool.name)
    return `${tool.name} needs approval again, because its schema turns the changed arguments into these values.`;
  if (intent.effect === 'write' && request.position.startsWith('repair') && task.approvesPlans)
    return `${tool.name} needs approval, because a model has changed this call since the plan was approved.`;
  try {
    const { approval } = tool;
    if (
      typeof approval === 'function'
        ? await callToolOption(tool, 'approval', () => approval.call(tool, parsed, callContext(task, intent)))
        : approval
    )
      return `${tool.name} needs approval.`;
  } catch (error) {
    return `${tool.name} needs approval, because its approval rule failed: ${messageOf(error)}`;
  }
  // The workflow doesn't know of an attachment that came in mid-task.
  const afterUntrusted = request.afterUntrusted || (request.byModel && task.hasUntrustedAttachment);
  const guarded = intent.effect === 'write' && afterUntrusted && task.agent.definition.approveAfterUntrusted !== false;
  return guarded
    ? `${tool.name} needs approval, because a model chose this write after reading untrusted content.`
    : whyRestoringNeedsApproval(task, request, { tool, stated });
}
