import type { Task } from '../../client/index.js';
import { unmaskFrom } from '../../client/unmask.js';
import type { TaskResult, TaskStatus } from '../../core/task.js';
import type { Original } from '../../platform/redaction/restore.js';
import { withOutput } from './result.js';
import { withArguments } from './waits.js';

async function localOriginals(id: string, placeholders: string[]): Promise<[string, Original][] | undefined> {
  const { withLocalStore } = await import('../access/local-store.js');
  const { originalsForReader } = await import('../../platform/redaction/for-reader.js');
  return withLocalStore(async (store) => {
    const found = await store.tasks.locate(id);
    return found && originalsForReader(store, found.root, placeholders);
  });
}

/** From this folder's store where that has the task, since no worker may be left to ask, and else through a worker. */
async function unmask<T>({ id }: Task, masked: T, throughWorker: () => Promise<T>): Promise<T> {
  let isElsewhere = false;
  const restored = await unmaskFrom(async (placeholders) => {
    const originals = await localOriginals(id, placeholders);
    isElsewhere = originals === undefined;
    return originals ?? [];
  }, masked);
  return isElsewhere ? throughWorker() : restored;
}

export async function unmaskedResult(task: Task, result: TaskResult): Promise<TaskResult> {
  return unmask(task, await withOutput(task, result), () => task.result({ unmask: true }));
}

export async function unmaskedWaits(task: Task, waits: TaskStatus['waitingFor']): Promise<TaskStatus['waitingFor']> {
  const whole = await Promise.all(waits.map((wait) => withArguments(task, wait)));
  return unmask(task, whole, async () => {
    const { waitingFor } = await task.status({ unmask: true });
    return whole.map((wait) => waitingFor.find(({ id }) => id === wait.id) ?? wait);
  });
}
