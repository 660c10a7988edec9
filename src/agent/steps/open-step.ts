import type { ExecutionActivities, OpenedStep } from '../../core/contracts/activities.js';
import type { ForStep } from '../../core/contracts/common.js';
import { eventNameForms, isEventName } from '../../core/decisions/outside-events.js';
import { isTime, toMilliseconds } from '../../core/durations.js';
import { YnuoError } from '../../core/errors.js';
import { asText, clip, isObject, type Json } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import type { Duration, Step, WaitStep } from '../../core/plans/plan.js';
import { mentionsItem, soleReference } from '../../core/plans/references.js';
import { Resolver, resolveReferences } from '../../platform/expressions/resolve.js';
import type { TaskContext } from '../../runtime/task-context.js';

/** A step that only has a `value` ends here, items and all. */
export async function openStep(task: TaskContext, input: ForStep): Promise<OpenedStep> {
  const { step } = input;
  const resolver = new Resolver(await task.stepBindings(input));
  if ('value' in step) {
    const value = computeValue(step, step.value as Json, resolver);
    return value === undefined ? { skip: true } : { skip: false, value: await task.save(value) };
  }
  const { when = true, forEach } = step;
  const isPerItem = forEach !== undefined && mentionsItem(when);
  if (!isPerItem && !resolver.holds(when)) return { skip: true };
  if (forEach === undefined) return { skip: false };
  const items = itemsOf(step, resolver);
  const skipped = isPerItem
    ? items.flatMap((item, index) => (resolver.forItem(item, index).holds(when) ? [] : [index]))
    : [];
  return { skip: false, items: items.length, skipped };
}

/** Undefined where the step's `when` is false. */
export function computeValue(step: Step, value: Json, resolver: Resolver): Json | undefined {
  const { when = true, forEach } = step;
  const isPerItem = forEach !== undefined && mentionsItem(when);
  if (!isPerItem && !resolver.holds(when)) return undefined;
  if (forEach === undefined) return resolver.resolve(value);
  return itemsOf(step, resolver).map((item, index) =>
    resolver.forItem(item, index).holds(when) ? resolver.resolvePart(value) : null,
  );
}

export function itemsOf({ forEach = [] }: Step, resolver: Resolver): Json[] {
  // A step that was skipped or failed yields null, and there is nothing to do for each of nothing.
  const items = resolver.resolve(forEach as Json) ?? (soleReference(forEach)?.isJavaScript ? null : []);
  if (!Array.isArray(items))
    throw new YnuoError(
      'bad_reference',
      `"forEach" needs a list, and ${clip(asText(forEach), 500)} is ${clip(JSON.stringify(items), 200)}.`,
    );
  if (items.length > ceilings.forEachItems)
    throw new YnuoError(
      'too_many_items',
      `"forEach" has ${items.length} items, over the limit of ${ceilings.forEachItems}. Split the list into batches.`,
    );
  return items;
}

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
    if (isEventName(name)) return { event: await task.redactor.mask(name as string), milliseconds };
    throw new YnuoError('bad_event', `"event" is ${clip(JSON.stringify(event), 100)}. Give ${eventNameForms}.`);
  }
  if (until === undefined) return { milliseconds: toMilliseconds(duration as Duration) };
  if (isTime(until)) return { until: Date.parse(until) };
  throw new YnuoError(
    'bad_time',
    `"until" is ${clip(JSON.stringify(until), 100)}. Give an ISO 8601 time with its zone, such as 2027-01-31T09:00:00Z.`,
  );
}
