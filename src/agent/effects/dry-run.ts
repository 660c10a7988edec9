import type { Blocked, CallOutcome, CallRequest, Quorum } from '../../core/contracts/calls.js';
import { YnuoError } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import { quote } from '../../core/suggest.js';
import type { TaskContext } from '../../runtime/task-context.js';
import type { Ask } from './gate/passage.js';
import type { PreparedCall } from './prepare-call.js';
import { logRefusal, refuse } from './refusal.js';

/** A dry run notes that a write would need approval, and goes on. Any other call that would wait gets its outcome here. */
export async function withoutWaiting(
  task: TaskContext,
  request: CallRequest,
  call: PreparedCall,
  stop: Ask | Blocked | undefined,
): Promise<CallOutcome | undefined> {
  const { planned } = call.intent;
  const passOver = (message: string): CallOutcome => ({
    kind: 'failed',
    reason: { code: 'not_rehearsed', message },
    wrong: false,
  });
  if (stop?.kind === 'blocked') {
    await logRefusal(task, request, stop.reason, call);
    return passOver(stop.reason.message);
  }
  if (stop && task.record.interactive === false) {
    const message = `${stop.message} The task is not interactive, so nobody would be asked.`;
    return { ...(await refuse(task, request, new YnuoError('needs_approval', message), call)), wrong: false };
  }
  if (!planned) return stop && passOver(await task.redactor.mask(`${stop.message} So it was not called.`));
  const ofPlan = task.approvesPlans ? 'Its plan needs approval.' : undefined;
  planned.approval = stop ? clip(await task.redactor.mask(stop.message + describeQuorum(stop.quorum)), 1_000) : ofPlan;
  return undefined;
}

function describeQuorum(quorum?: Quorum): string {
  if (!quorum) return '';
  const permission = quorum.permission === undefined ? '' : ` with the permission ${quote(quorum.permission)}`;
  return ` It takes ${quorum.count} ${quorum.count === 1 ? 'approver' : 'approvers'}${permission}.`;
}
