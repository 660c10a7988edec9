// Keeps up with the open tasks of a store, for the gauges. A task that has logged nothing new costs one row of a query.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common';
import { stalledAttempt } from '../client/outages.js';
import type { EventType, TaskEvent } from '../core/events.js';
import type { TaskState } from '../core/task.js';
import { TaskFold } from '../core/task-fold.js';
import { selectUnendedTasks, type UnendedTask } from '../platform/store/gauges.js';
import type { Store } from '../platform/store/store.js';
import { isNotFound, pendingState } from '../runtime/current-run.js';

export interface OpenTask extends UnendedTask {
  state: TaskState;
  /** Each with its age in milliseconds. */
  waits: { kind: string; age: number }[];
}

interface Tracked extends UnendedTask {
  fold: TaskFold;
  /** When each request was opened, by its ID, and when the present `state` and `blocked` began. */
  since: Map<string, number>;
  /** The rest is what Temporal said at this time. */
  askedAt: number;
  isStopped?: boolean;
  needsWorkerSince?: number;
}

const types: EventType[] = ['state', 'reset', 'blocked', 'waiting', 'wait_relayed', 'wait_closed'];
const askedAtOnce = 25;
const requestTimeout = 3_000;
/** Temporal's statuses of a workflow that is running, and that has continued as new. */
const openStatuses: unknown[] = [1, 6];

export class OpenTasks {
  private tasks = new Map<string, Tracked>();

  constructor(
    private readonly store: Store,
    private readonly namespace: string,
  ) {}

  async read(): Promise<OpenTask[]> {
    const tasks = new Map<string, Tracked>();
    for (let after: string | undefined = ''; after !== undefined; await nextTurn()) {
      const page: UnendedTask[] = await selectUnendedTasks(this.store.db, this.namespace, after).execute();
      for (const row of page) tasks.set(row.key, await this.catchUp(row));
      after = page.at(-1)?.key;
    }
    this.tasks = tasks;
    return this.running().map((task) => ({ ...task, state: task.fold.state, waits: listWaits(task) }));
  }

  /** The store can't know that a task was terminated, or that no worker takes it on. A few are asked about in turn. */
  async askTemporal(client: Client): Promise<void> {
    const due = this.running().sort((a, b) => a.askedAt - b.askedAt);
    await client.withDeadline(Date.now() + requestTimeout, () =>
      Promise.allSettled(due.slice(0, askedAtOnce).map((task) => this.ask(client, task))),
    );
  }

  private running(): Tracked[] {
    return [...this.tasks.values()].filter(({ isStopped }) => !isStopped);
  }

  private async catchUp(row: UnendedTask): Promise<Tracked> {
    const { key, root, taskId, position } = row;
    const known = this.tasks.get(key);
    if (known?.position === position) return known;
    const task = known ?? { ...row, fold: new TaskFold(taskId), since: new Map(), askedAt: 0 };
    for await (const event of this.store.events.all(root, { after: known?.position ?? 0, taskId, types })) {
      // Later ones are left to the next read, which starts from this position.
      if (event.position <= (position ?? 0)) addEvent(task, event);
    }
    return Object.assign(task, { position, needsWorkerSince: undefined });
  }

  private async ask(client: Client, task: Tracked): Promise<void> {
    const now = Date.now();
    task.askedAt = now;
    const request = { namespace: this.namespace, execution: { workflowId: task.taskId } };
    const run = await client.workflowService.describeWorkflowExecution(request).catch((error) => {
      if (!isNotFound(error)) throw error;
    });
    task.isStopped = !openStatuses.includes(run?.workflowExecutionInfo?.status);
    if (!run) return;
    const { pendingWorkflowTask: pending, pendingActivities } = run;
    const untaken = [pending, ...pendingActivities].filter((work) => work?.state === pendingState.scheduled);
    const times = untaken.map((work) => optionalTsToMs(work?.scheduledTime) ?? now);
    // Each attempt has a time of its own.
    if ((pending?.attempt ?? 1) >= stalledAttempt) times.push(task.needsWorkerSince ?? now);
    task.needsWorkerSince = times.length > 0 ? Math.min(now, ...times) : undefined;
  }
}

function addEvent(task: Tracked, event: TaskEvent): void {
  const { fold, since } = task;
  const at = Date.parse(event.at);
  fold.add(event);
  if (event.type === 'reset') task.isStopped = false;
  if (event.type === 'state' || event.type === 'reset') since.set('state', at);
  else if (event.type === 'blocked' && event.data.reason) since.set('blocked', since.get('blocked') ?? at);
  else if (event.type === 'blocked') since.delete('blocked');
  else if (event.type === 'wait_closed') since.delete(event.data.id);
  else if (event.type === 'waiting' || event.type === 'wait_relayed') since.set(event.data.id, at);
}

function listWaits({ fold, since, askedAt, needsWorkerSince }: Tracked): OpenTask['waits'] {
  const now = Date.now();
  const ageOf = (subject: string): number => Math.max(now - (since.get(subject) ?? now), 0);
  const { state, waitingFor, warning } = fold.status();
  const waits: OpenTask['waits'] = waitingFor.map(({ id, kind }) => ({ kind, age: ageOf(id) }));
  if (state === 'paused') waits.push({ kind: 'paused', age: ageOf('state') });
  if (warning) waits.push({ kind: warning.code, age: ageOf('blocked') });
  // A worker may have come since Temporal was asked.
  if (needsWorkerSince) waits.push({ kind: 'worker', age: askedAt - needsWorkerSince });
  return waits;
}
