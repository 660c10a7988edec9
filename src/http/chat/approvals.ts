import type { Task } from '../../client/index.js';
import { refuseOtherCaller } from '../../client/messages.js';
import { recordsOf } from '../../client/reads/records.js';
import { openRequests } from '../../client/task/status.js';
import { whyNotApprover } from '../../core/approvers.js';
import { hasCode, messageOf } from '../../core/errors.js';
import type { Wait } from '../../core/task.js';
import type { Caller } from '../common/callers.js';
import { HttpError } from '../common/serving.js';
import type { ApprovalResponse } from './chat-request.js';
import type { HandlerOptions } from './options.js';

export type Approval = Extract<Wait, { kind: 'approval' }>;

export interface Answered extends ApprovalResponse {
  /** The request that this response has settled. It is absent where that was no longer open. */
  settled?: Approval;
}

/** The approvals among these waits that the caller may settle, each with its arguments in full. */
export async function permittedApprovals(
  { allowApproval = [] }: HandlerOptions,
  caller: Caller,
  task: Task,
  waits: Wait[],
): Promise<Approval[]> {
  const permitted: Approval[] = [];
  for (const wait of waits) {
    if (wait.kind !== 'approval' || (Array.isArray(allowApproval) && !allowApproval.includes(wait.tool))) continue;
    const whole = wait.argsRef ? { ...wait, args: await task.read(wait.argsRef) } : wait;
    if (Array.isArray(allowApproval) || (await allowApproval(whole, caller)) === true) permitted.push(whole);
  }
  return permitted;
}

/** A rule that names its approvers rules out the task's principal, who can still reject the call. */
export function whyNotCaller({ approvers }: Approval, { principal }: Caller): string | undefined {
  return approvers && whyNotApprover(approvers, { by: principal.id, permissions: principal.permissions })?.message;
}

/** Settles nothing unless every open request that is named is the caller's to settle. */
export async function settleApprovals(
  options: HandlerOptions,
  caller: Caller,
  task: Task,
  responses: ApprovalResponse[],
): Promise<Answered[]> {
  const open = await openRequests(recordsOf(options.client), task.id);
  const named = open.filter((wait) => responses.some(({ id }) => id === wait.id));
  const permitted = await permittedApprovals(options, caller, task, named);
  if (permitted.length < named.length) throw new HttpError(403, 'This is not yours to approve or reject.');
  const approving = permitted.filter((wait) => responses.some(({ id, approved }) => approved && id === wait.id));
  const refusal = approving.map((wait) => whyNotCaller(wait, caller)).find(Boolean);
  if (refusal) throw new HttpError(403, refusal);
  if (approving.length > 0) await refuseOtherCaller(recordsOf(options.client), task.id, caller);
  const answered: Answered[] = [];
  for (const response of responses) {
    const wait = permitted.find(({ id }) => id === response.id);
    answered.push({ ...response, settled: wait && (await settle(task, caller, response)) ? wait : undefined });
  }
  return answered;
}

async function settle(task: Task, { principal }: Caller, { id, approved, reason }: ApprovalResponse): Promise<boolean> {
  try {
    await task[approved ? 'approve' : 'reject'](id, { by: principal.id, permissions: principal.permissions, reason });
    return true;
  } catch (error) {
    // Another tab, a member of staff or a new message came first.
    if (hasCode(error, 'unknown_request') || hasCode(error, 'task_ended')) return false;
    if (hasCode(error, 'wrong_approver')) throw new HttpError(403, messageOf(error));
    throw error;
  }
}
