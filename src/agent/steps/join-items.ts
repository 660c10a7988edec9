import type { Scope, Value } from '../../core/contracts/values.js';
import { resultKey } from '../../core/contracts/values.js';
import { YnuoError } from '../../core/errors.js';
import { ceilings } from '../../core/limits.js';
import type { TaskContext } from '../../runtime/task-context.js';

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

export function checkJoinedSize(bytes: number): void {
  if (bytes <= ceilings.joinedBytes) return;
  const message = `The items' results come to more than ${ceilings.joinedBytes} bytes. Return addresses of the data instead.`;
  throw new YnuoError('result_too_large', message);
}

export function archiveValues(task: TaskContext, { values }: Pick<Scope, 'values'>): Promise<string> {
  return task.store.artifacts.put(task.record.root, values);
}
