// The client has no store, so a worker reads it for the client.

import type { ExecutionActivities } from '../../core/contracts/activities.js';
import { YnuoError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { labelOf } from '../../core/step-kinds.js';
import type { TaskEvent, TaskStatus, Wait } from '../../core/task.js';
import { originalsForReader } from '../../platform/redaction/for-reader.js';
import { seal } from '../../platform/redaction/sealed.js';
import { longPoll } from '../../runtime/long-poll.js';
import type { Runtime } from '../../runtime/task-context.js';
import { followLogs } from '../conversation/follow-logs.js';
import { reportEffects } from '../effects/report.js';
import { readEventsOfType, readStoredProgress } from './stored-progress.js';

// At up to six bytes a character in a payload, this stays below Temporal's limit.
const pageChars = 300_000;

/** For clients of 0.1.0, and for one look at a log. */
export async function readEvents(
  runtime: Runtime,
  { taskId, after, wait }: { taskId: string; after: number; wait: boolean },
): Promise<TaskEvent[]> {
  const read = async (signal: AbortSignal): Promise<TaskEvent[]> => {
    const [page] = await followLogs(runtime.store, [{ taskId, after, text: false }], signal);
    return (page?.parts ?? []) as TaskEvent[];
  };
  return wait ? longPoll(runtime, 20_000, read) : read(AbortSignal.abort());
}

export async function readArtifact(
  { store }: Runtime,
  { taskId, ref, offset }: { taskId: string; ref: string; offset: number },
): Promise<{ text: string; more: boolean }> {
  const end = offset + pageChars;
  const { text, length } = await store.artifacts.getText(ref, await rootOf(store, taskId), offset, end);
  return { text, more: end < length };
}

export async function readOriginals(
  { store }: Runtime,
  { taskId, placeholders, readerKey, offset }: Parameters<ExecutionActivities['readOriginals']>[0],
): ReturnType<ExecutionActivities['readOriginals']> {
  const originals = await originalsForReader(store, await rootOf(store, taskId), placeholders);
  const [json, end] = [JSON.stringify(originals), offset + pageChars];
  return { sealed: seal(json.slice(offset, end), readerKey), more: end < json.length };
}

async function rootOf(store: Runtime['store'], taskId: string): Promise<string> {
  const found = await store.tasks.locate(taskId);
  if (found) return found.root;
  throw new YnuoError(
    'task_not_in_store',
    `The worker's store has no task "${taskId}". Check its YNUO_DATABASE_URL or YNUO_HOME.`,
  );
}

export async function readAftermath(
  runtime: Runtime,
  { taskId, withSteps }: Parameters<ExecutionActivities['readAftermath']>[0],
): ReturnType<ExecutionActivities['readAftermath']> {
  const { store } = runtime;
  const found = await store.tasks.find(taskId);
  if (!found) return null;
  const { root, path } = found.record;
  return {
    ...reportEffects(await store.ledger.list(root, path, ['write'])),
    usage: await store.decisions.usage(root, path),
    ...(withSteps && { steps: await readSteps(runtime, { taskId }) }),
  };
}

export async function readSteps(runtime: Runtime, { taskId }: { taskId: string }): Promise<TaskStatus['steps']> {
  const found = await runtime.store.tasks.find(taskId);
  const progress = found && (found.snapshot ?? (await readStoredProgress(runtime, found.record)));
  return (progress?.steps ?? []).map(({ step, status, error, failedItems }) => ({
    id: step.id,
    status,
    label: labelOf(step),
    error,
    failedItems,
  }));
}

export async function readWait(
  { store }: Runtime,
  { taskId, id }: { taskId: string; id: string },
): Promise<Wait | null> {
  const found = await store.tasks.locate(taskId);
  if (!found) return null;
  let latest: Wait | null = null;
  for await (const { data } of readEventsOfType(store, found.root, 'waiting'))
    if (isObject(data?.wait) && data.wait.id === id) latest = data.wait as unknown as Wait;
  return latest;
}
