// A call that was never sent, or certainly had no effect.
import type { CallFailure, CallRequest } from '../../core/contracts/calls.js';
import { type Reason, refusalsOfNow } from '../../core/errors.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { clipReason } from './attempt.js';
import { valueField } from './delivery.js';
import type { PreparedCall } from './prepare-call.js';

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
