import { evaluateCondition } from '../../core/conditions.js';
import type { ExecutionActivities } from '../../core/contracts/activities.js';
import type { ForStep } from '../../core/contracts/common.js';
import { YnuoError } from '../../core/errors.js';
import { asText, clip } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import { mentionsItem, resolveReferences } from '../../core/references.js';
import type { TaskContext } from '../../runtime/task-context.js';

export async function openStep(task: TaskContext, input: ForStep): ReturnType<ExecutionActivities['openStep']> {
  const { when = true, forEach } = input.step;
  const bindings = await task.stepBindings(input);
  const perItem = forEach !== undefined && mentionsItem(when);
  if (!perItem && !evaluateCondition(when, bindings)) return { skip: true };
  if (forEach === undefined) return { skip: false };

  // A step that was skipped or failed yields null, and there is nothing to do for each of nothing.
  const items = resolveReferences(forEach, bindings) ?? [];
  if (!Array.isArray(items)) {
    throw new YnuoError(
      'bad_reference',
      `"forEach" needs a list, and ${asText(forEach)} is ${clip(JSON.stringify(items), 200)}.`,
    );
  }
  if (items.length > ceilings.forEachItems) {
    throw new YnuoError(
      'too_many_items',
      `"forEach" has ${items.length} items, over the limit of ${ceilings.forEachItems}. Split the list into batches.`,
    );
  }
  const skipped = perItem
    ? items.flatMap((item, index) => (evaluateCondition(when, { ...bindings, item, index }) ? [] : [index]))
    : [];
  return { skip: false, items: items.length, skipped };
}
