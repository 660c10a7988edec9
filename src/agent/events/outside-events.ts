import type { Value } from '../../core/contracts/common.js';
import type { EventActivities, EventClaim } from '../../core/contracts/waits.js';
import { digest } from '../../platform/digest.js';
import type { TaskContext } from '../../runtime/task-context.js';

export async function saveEvents(
  task: TaskContext,
  { events }: Parameters<EventActivities['saveEvents']>[0],
): Promise<void> {
  for (const { name, id, value } of events) {
    const saved = await task.save(await task.redactor.maskIncoming(value, { isSource: true }));
    await task.store.outsideEvents.add(task.record.root, { name, id, value: saved });
    await task.log({
      key: `event:${digest(name, id)}`,
      type: 'event',
      message: `The event ${JSON.stringify(name)} arrived.`,
      data: { name, id, ...('inline' in saved ? { value: saved.inline } : { valueRef: saved.ref }) },
    });
  }
}

/** A sender knows the real name, where a claim has the masked one. */
export async function takeEvents(task: TaskContext, { claims }: { claims: EventClaim[] }): Promise<(Value | null)[]> {
  return task.store.outsideEvents.take(task.record.root, await task.redactor.restore(claims));
}
