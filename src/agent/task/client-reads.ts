// The client has no store, so a worker reads it for the client.
import { setTimeout as sleep } from 'node:timers/promises';
import type { ExecutionActivities } from '../../core/contracts/activities.js';
import { YnuoError } from '../../core/errors.js';
import type { TaskEvent, TaskResult } from '../../core/task.js';
import { originalsForReader } from '../../platform/redaction/for-reader.js';
import { seal } from '../../platform/redaction/sealed.js';
import type { Runtime } from '../../runtime/task-context.js';
import { reportEffects } from '../effects/report.js';

const longPoll = 20_000;
const pollInterval = 250;
// At up to six bytes a character in a payload, this stays below Temporal's limit.
const pageChars = 300_000;

export async function readEvents(
  { store, isDraining }: Runtime,
  { taskId, after, wait }: { taskId: string; after: number; wait: boolean },
  signal: AbortSignal,
): Promise<TaskEvent[]> {
  for (const until = Date.now() + (wait ? longPoll : 0); ; await sleep(pollInterval, undefined, { signal })) {
    const found = await store.tasks.locate(taskId);
    const events = found ? await store.events.read(found.root, { after }) : [];
    const mayWait = !found?.closed && !isDraining?.();
    if (events.length === 0 && mayWait && Date.now() < (found ? until : until - longPoll + 1_000)) continue;
    let chars = 0;
    return events.filter((event, index) => {
      chars += JSON.stringify(event).length;
      return index === 0 || chars <= pageChars;
    });
  }
}

export async function readArtifact(
  { store }: Runtime,
  { taskId, ref, offset }: { taskId: string; ref: string; offset: number },
): Promise<{ text: string; more: boolean }> {
  return pieceOf(await store.artifacts.getJson(ref, await rootOf(store, taskId)), offset);
}

export async function readOriginals(
  { store }: Runtime,
  { taskId, placeholders, readerKey, offset }: Parameters<ExecutionActivities['readOriginals']>[0],
): ReturnType<ExecutionActivities['readOriginals']> {
  const originals = await originalsForReader(store, await rootOf(store, taskId), placeholders);
  const { text, more } = pieceOf(JSON.stringify(originals), offset);
  return { sealed: seal(text, readerKey), more };
}

function pieceOf(json: string, offset: number): { text: string; more: boolean } {
  return { text: json.slice(offset, offset + pageChars), more: offset + pageChars < json.length };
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
  { store }: Runtime,
  { taskId }: { taskId: string },
): Promise<Pick<TaskResult, 'effects' | 'effectsOmitted' | 'usage'> | null> {
  const found = await store.tasks.find(taskId);
  if (!found) return null;
  const { root, path } = found.record;
  return {
    ...reportEffects(await store.ledger.list(root, path, ['write'])),
    usage: await store.decisions.usage(root, path),
  };
}
