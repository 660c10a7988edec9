// The activities between a group's rounds, and those that join the results of rounds and items.
import type { ExecutionActivities, Round } from '../../core/contracts/activities.js';
import { resultKey, type Scope, type Value } from '../../core/contracts/common.js';
import { YnuoError } from '../../core/errors.js';
import type { Json, JsonObject } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import { mentionsItem } from '../../core/plans/references.js';
import { Resolver } from '../../platform/expressions/resolve.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { itemsOf } from './open-step.js';

/** While a round runs, the group's own value has its item and index, and all that `initial` and `next` carry. */
export async function nextRound(
  task: TaskContext,
  input: Parameters<ExecutionActivities['nextRound']>[0],
): Promise<Round> {
  const { step, scope, members, started } = input;
  const { when = true } = step;
  const outside = await task.stepBindings(input);
  const resolver = new Resolver(outside);
  const isPerItem = mentionsItem(when);
  if (started === 0 && !isPerItem && !resolver.holds(when)) return { skip: true };
  const items = itemsOf(step, resolver);

  let carried = started === 0 ? (resolver.resolve((step.initial ?? {}) as Json) as JsonObject) : {};
  let results: Value | undefined;
  let isOver = false;
  if (started > 0) {
    const { steps } = await task.bindings(scope, [step.id, ...members]);
    const { item, index, ...before } = steps.get(step.id) as JsonObject;
    const ended = { ...outside, item, index: started - 1, steps: new Map([...outside.steps, ...steps]) };
    const kept = Object.entries(before).filter(([name]) => !Object.hasOwn(step.next ?? {}, name));
    carried = {
      ...Object.fromEntries(kept),
      ...(new Resolver(ended).resolve((step.next ?? {}) as Json) as JsonObject),
    };
    ended.steps.set(step.id, { ...carried, item: item ?? null, index: started - 1 });
    isOver = new Resolver(ended).holds(step.until ?? false);
    const values: Record<string, Value | undefined> = {};
    for (const id of members) values[id] = await task.findValue(scope, resultKey(id));
    results = await task.save(values);
  }

  let index = started;
  while (!isOver && isPerItem && index < items.length && !resolver.forItem(items[index] ?? null, index).holds(when))
    index += 1;
  isOver ||= index >= items.length;
  const value = isOver ? (step.initial || step.next ? carried : null) : { ...carried, item: items[index], index };
  return { results, value: await task.save(value), index, total: items.length, isOver };
}

/** After the group, each of its steps has the list of its results, with null for a round that left it out. */
export async function joinRounds(
  task: TaskContext,
  { rounds, members, scope, stepId }: Parameters<ExecutionActivities['joinRounds']>[0],
): Promise<[string, Value][]> {
  const results = new Map(members.map((id): [string, Value[]] => [id, []]));
  let bytes = 0;
  for (let round = 0; round < rounds; round += 1) {
    const values = ((await task.result(scope, stepId, (scope.firstItem ?? 0) + round)) ?? {}) as Record<string, Value>;
    for (const [id, list] of results) {
      const value = (Object.hasOwn(values, id) && values[id]) || { inline: null };
      bytes += 'bytes' in value ? value.bytes : 0;
      list.push(value);
    }
    checkJoinedSize(bytes);
  }
  const lists: [string, Value][] = [];
  for (const [id, list] of results) lists.push([id, await task.store.artifacts.saveList(task.record.root, list)]);
  return lists;
}

export async function joinItems(
  task: TaskContext,
  { stepId, items, scope }: { stepId: string; items: number; scope: Scope },
): Promise<Value> {
  const results: Value[] = [];
  let bytes = 0;
  for (let item = 0; item < items; item += 1) {
    const value = await task.findValue(scope, resultKey(stepId, (scope.firstItem ?? 0) + item));
    bytes += value && 'bytes' in value ? value.bytes : 0;
    checkJoinedSize(bytes);
    results.push(value ?? { inline: null });
  }
  return task.store.artifacts.saveList(task.record.root, results);
}

function checkJoinedSize(bytes: number): void {
  if (bytes <= ceilings.joinedBytes) return;
  const message = `The items' results come to more than ${ceilings.joinedBytes} bytes. Return addresses of the data instead.`;
  throw new YnuoError('result_too_large', message);
}

export function archiveValues(task: TaskContext, { values }: Pick<Scope, 'values'>): Promise<string> {
  return task.store.artifacts.put(task.record.root, values);
}
