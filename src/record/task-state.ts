// A task's state and result by the store alone.
import { LRUCache } from 'lru-cache';
import type { StoredResult, TaskRef } from '../core/contracts/record.js';
import type { EventType, PlanStep, TaskEvent } from '../core/events.js';
import type { StepStatus } from '../core/plans/plan.js';
import type { Effect, TaskResult } from '../core/task.js';
import { TaskFold } from '../core/task-fold.js';
import { reportEffects, updateEffects } from '../platform/store/effects/effects.js';
import type { Store } from '../platform/store/store.js';
import type { TaskRecord } from '../platform/store/tasks/tasks.js';

/** The largest kinds of event, which change no state. */
const skippedTypes: EventType[] = ['decision', 'recall'];

interface Folded {
  fold: TaskFold;
  position: number;
}

/** A task that is read again costs only its new events. */
const recent = new WeakMap<Store, LRUCache<string, Promise<Folded>>>();

export async function foldTask(store: Store, { taskId, key }: TaskRef): Promise<TaskFold | undefined> {
  const place = await store.tasks.locate(taskId, key);
  if (!place) return undefined;
  const cache = recent.get(store) ?? new LRUCache<string, Promise<Folded>>({ max: 200 });
  const begin = (): Folded => ({ fold: new TaskFold(taskId), position: 0 });
  // One after the other, since they share the fold.
  const before = cache.get(place.key)?.catch(begin) ?? Promise.resolve(begin());
  const folding = before.then(async (folded) => {
    for await (const event of store.events.all(place.root, { after: folded.position, taskId, skippedTypes })) {
      folded.fold.add(await withSteps(store, event));
      folded.position = event.position;
    }
    return folded;
  });
  recent.set(store, cache.set(place.key, folding));
  return (await folding).fold;
}

async function withSteps(store: Store, event: TaskEvent): Promise<TaskEvent> {
  if (event.type === 'graph' && event.data.stepsRef)
    Object.assign(event.data, { steps: await store.artifacts.get<PlanStep[]>(event.data.stepsRef) });
  return event;
}

export async function readAftermath(
  store: Store,
  record: TaskRecord,
): Promise<Pick<TaskResult, 'effects' | 'effectsOmitted' | 'usage'>> {
  const { root, path } = record;
  const writes = await store.ledger.list(root, path, ['write']);
  return { ...(await reportEffects(store, record, writes)), usage: await store.decisions.usage(root, path) };
}

export async function readResult(
  store: Store,
  { taskId, key, wasStopped }: TaskRef & { wasStopped?: boolean },
): Promise<StoredResult | null> {
  const found = await store.tasks.find(taskId, key);
  if (!found) return null;
  const recorded = wasStopped ? undefined : await store.tasks.getResult(found.record.key);
  if (recorded?.effects) return recorded as TaskResult;
  const aftermath = await readAftermath(store, found.record);
  const ended = recorded && found.snapshot?.steps.map(({ step, ...entry }) => ({ id: step.id, ...entry }));
  const steps = ended ?? (await foldTask(store, { taskId, key }))?.status().steps ?? [];
  return {
    ...recorded,
    ...aftermath,
    steps: steps.map(({ id, status, error, failedItems }) => ({
      id,
      status: statusWhenStopped(id, status, aftermath.effects),
      error,
      failedItems,
    })),
  };
}

export async function readLatestEffects(store: Store, { taskId, key }: TaskRef): Promise<Effect[] | null> {
  const found = await store.tasks.find(taskId, key);
  const result = found && (await store.tasks.getResult(found.record.key));
  return result?.effects ? updateEffects(store, result.effects, result.status) : null;
}

/** A step that only waited had no call in flight, so it is in doubt only where the ledger says so. */
function statusWhenStopped(id: string, status: StepStatus, effects: Effect[]): StepStatus {
  if (status !== 'waiting') return status === 'running' ? 'unknown' : status;
  const own = effects.filter(({ stepId }) => stepId.split(/[/[]/)[0] === id);
  if (own.length === 0) return 'pending';
  return own.some((effect) => effect.status === 'unknown') ? 'unknown' : 'failed';
}
