// The checks that a valid call passes before its first attempt.

import type { CallRequest } from '../../core/contracts/calls.js';
import { messageOf } from '../../core/errors.js';
import { callToolOption } from '../../define/tools/tool-policy.js';
import type { LedgerEntry } from '../../platform/store/ledger.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { withPrimaries, writesLike } from './call-identity.js';
import { callContext } from './delivery.js';
import { hasMadeUpAddress } from './known-addresses.js';
import { describeStrangers } from './origins.js';
import type { PreparedCall } from './prepare-call.js';
import { whyRestoringNeedsApproval } from './unmasking.js';

/** The same write, if it was made for this work order before the order was reassigned or sent back. */
export async function inheritedWrite(task: TaskContext, { intent }: PreparedCall): Promise<LedgerEntry | undefined> {
  const { order, path } = task.record;
  if (intent.effect !== 'write' || !order?.writesDone.length) return undefined;
  const writes = await writesLike(task, intent.tool, await task.load(intent.args));
  return writes.find((write) => write.path.startsWith(order.stepPath) && !write.path.startsWith(path));
}

/** Says why a person must approve the call, if one must and none has. */
export async function approvalNeeded(
  task: TaskContext,
  request: CallRequest,
  call: PreparedCall,
  repeat: string | undefined,
): Promise<string | undefined> {
  const { tool, parsed, intent, approved, changed } = call;
  if ((approved && !changed) || request.isRecheck) return undefined;
  if (changed && request.approved === intent.requestId)
    return `${tool.name} needs approval again, because its arguments now parse to other values than were approved.`;
  if (request.edits?.at(-1)?.tool === tool.name)
    return `${tool.name} needs approval again, because its schema turns the changed arguments into these values.`;
  if (intent.effect === 'write' && request.position.startsWith('repair') && task.approvesPlans)
    return `${tool.name} needs approval, because a model has changed this call since the plan was approved.`;
  const because = repeat ?? (await whyUntrusted(task, call)) ?? (await whyRefused(task, request, call));
  if (because) return `${tool.name} needs approval, because ${because}.`;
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
  return whyRestoringNeedsApproval(task, request, call);
}

async function whyUntrusted(task: TaskContext, call: PreparedCall): Promise<string | undefined> {
  const strangers =
    task.agent.definition.approveAfterUntrusted === false ? undefined : describeStrangers(call.intent.origins);
  if (!strangers || call.intent.effect === 'write') return strangers;
  const isMadeUp = await hasMadeUpAddress(task, call);
  return isMadeUp ? `its address stood neither in the request nor in a result, and ${strangers}` : undefined;
}

/** A refusal is final: for the call itself, and for whatever a model tries with its tool or that tool's fallback. */
async function whyRefused(
  task: TaskContext,
  request: CallRequest,
  { tool, intent }: PreparedCall,
): Promise<string | undefined> {
  const root = await task.rootRecord();
  // A caller's plan that has not been changed leads to no call twice.
  if (!request.byModel && !request.revised && !root.rerunOf && root === task.record) return undefined;
  const { events } = task.store;
  const tools = withPrimaries(task, tool.name);
  // An approval of this task's own plan is the new approval that a rejected plan calls for.
  const isPlanApproved = task.approvesPlans && !request.args;
  const ofPlans =
    (request.byModel || root !== task.record) && !isPlanApproved ? tools.map((name) => `plan:${name}`) : [];
  if (await events.hasRefusal(root, [...(request.byModel ? tools : []), ...ofPlans, intent.fingerprint]))
    return 'an earlier request to call it was rejected or has expired';
  const wasChanged =
    request.byModel && (request.args || request.revised) && (await events.hasMark(root.root, `edit:${tool.name}`));
  return wasChanged ? 'a person has changed an earlier call of it' : undefined;
}
