import type { ExecutionActivities } from '../../core/contracts/activities.js';
import type { ForStep } from '../../core/contracts/common.js';
import { eventName } from '../../core/decisions/outside-events.js';
import { isTime, toMilliseconds } from '../../core/durations.js';
import { YnuoError } from '../../core/errors.js';
import { asText, clip, isObject, type Json } from '../../core/json.js';
import type { Duration, WaitStep } from '../../core/plan.js';
import { resolveReferences } from '../../platform/expressions/resolve.js';
import type { TaskContext } from '../../runtime/task-context.js';

export async function prepareWait(
  task: TaskContext,
  input: ForStep<WaitStep>,
): ReturnType<ExecutionActivities['prepareWait']> {
  const { wait } = input.step;
  const { question, event, timeout, until, duration } = resolveReferences(
    (isObject(wait) ? wait : { duration: wait }) as Json,
    await task.stepBindings(input),
  ) as Record<string, Json>;
  const milliseconds = timeout === undefined ? undefined : toMilliseconds(timeout as Duration);
  if (question !== undefined)
    return { question: clip(await task.redactor.mask(asText(question)), 8_000), milliseconds };
  if (event !== undefined) {
    const name = typeof event === 'number' ? String(event) : event;
    if (eventName.test(name)) return { event: await task.redactor.mask(name as string), milliseconds };
    throw new YnuoError('bad_event', `"event" is ${clip(JSON.stringify(event), 100)}. Give ${eventName.expected}.`);
  }
  if (until === undefined) return { milliseconds: toMilliseconds(duration as Duration) };
  if (isTime(until)) return { until: Date.parse(until) };
  throw new YnuoError(
    'bad_time',
    `"until" is ${clip(JSON.stringify(until), 100)}. Give an ISO 8601 time with its zone, such as 2027-01-31T09:00:00Z.`,
  );
}
