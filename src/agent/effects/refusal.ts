// A call that was never sent, or certainly had no effect, and what a dry run lists in its place.
import type { Blocked, CallFailure, CallOutcome, CallRequest, Quorum } from '../../core/contracts/calls.js';
import { type Reason, refusalsOfNow, YnuoError } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import { quote } from '../../core/suggest.js';
import type { TaskContext } from '../../runtime/task-context.js';
import type { PreparedCall } from './arguments/prepare-call.js';
import { clipReason } from './attempt.js';
import { valueField } from './delivery.js';
import type { Ask } from './gate/passage.js';

/** As much as had been worked out of it. */
type RefusedCall = Pick<PreparedCall, 'tool'> & Partial<PreparedCall>;
type Place = Pick<CallRequest, 'step' | 'item' | 'position'>;

export async function refuse(task: TaskContext, place: Place, why: Reason, call: RefusedCall): Promise<CallFailure> {
  const reason = await logRefusal(task, place, why, call);
  const fingerprint = refusalsOfNow.includes(reason.code) ? undefined : call.intent?.fingerprint;
  return { kind: 'failed', reason, wrong: true, fingerprint };
}

/** Returns the reason as others may see it. */
export async function logRefusal(
  task: TaskContext,
  { step, item, position }: Place,
  { code, message }: Reason,
  { tool, requestId, intent, stated }: RefusedCall,
): Promise<Reason> {
  const reason = clipReason(await task.redactor.mask({ code, message }));
  const args =
    intent?.pinned?.args ?? (stated === undefined ? undefined : await task.save(await task.redactor.mask(stated)));
  const { principal, path } = task.record;
  await task.log({
    key: `refused:${step.id}:${item}:${position}:${tool.name}`,
    stepId: step.id,
    type: 'tool_refused',
    message: reason.message,
    data: {
      tool: tool.name,
      code,
      principal: principal?.id ?? null,
      effect: tool.effect ?? 'write',
      requestId,
      item,
      path: path || undefined,
      origins: intent?.origins,
      ...valueField('input', args),
    },
  });
  return reason;
}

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
