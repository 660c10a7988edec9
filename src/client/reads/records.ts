// Where a client reads about tasks: in the store if it has one, and otherwise through a worker that runs the same code.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import type { Read, RecordedTask, TaskRef, UsedId } from '../../core/contracts/record.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import type { TaskState } from '../../core/task.js';
import { digest } from '../../platform/digest.js';
import type { OpenRecord } from '../../record/open-record.js';
import { describeRun, hasBegun, isOpen, isRepeat, stateOf } from '../temporal/describe.js';
import { isPolled, isUnanswered, listWorkers, readViaWorker, usesStore } from '../temporal/workers.js';
import type { OwnStore } from './own-store.js';

/** A task that Temporal retains, or else one that only the store knows, or whose ID was started again. */
export type FoundTask = { ref: TaskRef; taskQueue: string } & (
  | { run: WorkflowExecutionDescription; stored?: undefined }
  | { run?: undefined; stored: RecordedTask }
);

export type Reader = Read & { isDirect: boolean };

/** For how long the workers of a queue are taken to use the store that they used. */
const trustTime = 30_000;
/** A start or a command needs no store, so it waits only this long for one that is down. */
const timeToLookUp = 1_000;

export class Records {
  private readonly sharedAt = new Map<string, number>();
  private hasWarned = false;

  constructor(
    readonly temporal: Client,
    /** Its workers are asked about a task that Temporal no longer has. */
    readonly taskQueue: string,
    readonly store: OwnStore,
  ) {}

  get namespace(): string {
    return this.temporal.options.namespace;
  }

  /** Nothing where the workers have to be asked instead. */
  private async open(): Promise<OpenRecord | undefined> {
    const { store } = this;
    try {
      return await store.open();
    } catch (error) {
      if (hasCode(error, 'older_worker')) return undefined;
      if (store.databaseUrl || (store.isNamed && !isPassable(error))) throw error;
      return this.warn(error as YnuoError);
    }
  }

  /** Throws `unknown_task`. */
  async find(taskId: string): Promise<FoundTask> {
    const run = await describeRun(this.temporal, taskId);
    if (run && !(await this.repeatsEarlierTask(run))) return foundIn(this.namespace, run);
    const stored = await this.findStored(taskId, run);
    if (stored?.namespace === this.namespace)
      return { stored, ref: { taskId, key: stored.key }, taskQueue: stored.taskQueue };
    if (run)
      throw new YnuoError(
        'unknown_task',
        `The task "${taskId}" has run and been pruned. Choose another ID for new work.`,
      );
    throw new YnuoError(
      'unknown_task',
      `There is no task "${taskId}" in the namespace "${this.namespace}". \`ynuo list\` shows those that there are.`,
    );
  }

  /** Null for an ID that is free. Nothing where this client can't tell, for want of the workers' store. */
  async findUsedId(taskId: string, taskQueue: string): Promise<UsedId | null | undefined> {
    const lookUp = async (): Promise<UsedId | null | undefined> => {
      const used = await (await this.open())?.read('findUsedId', { namespace: this.namespace, taskId });
      return !used || (await this.ofQueue(taskQueue)).isDirect ? used : undefined;
    };
    return Promise.race([lookUp().catch(() => undefined), sleep(timeToLookUp, undefined, { ref: false })]);
  }

  /** With the store, this shows before a worker has refused the run. */
  private async repeatsEarlierTask(run: WorkflowExecutionDescription): Promise<boolean> {
    const { taskId, key } = foundIn(this.namespace, run).ref;
    if (isRepeat(run) || hasBegun(run) || !key) return isRepeat(run);
    return ((await this.findUsedId(taskId, run.taskQueue))?.key ?? key) !== key;
  }

  private async findStored(taskId: string, repeat?: { taskQueue: string }): Promise<RecordedTask | null> {
    const own = await (await this.open())?.read('findTask', { taskId });
    if (own) return own;
    const read = await this.ofQueue(repeat?.taskQueue ?? this.taskQueue);
    if (read.isDirect || !(repeat || (await isPolled(this.temporal, this.taskQueue)))) return null;
    return read('findTask', { taskId });
  }

  async of({ ref, run, taskQueue }: FoundTask): Promise<Reader> {
    const opened = await this.open();
    if (!opened) return this.viaWorker(run ? taskQueue : this.taskQueue);
    if (await opened.read('findTask', ref)) return direct(opened);
    if (!run) return this.viaWorker(this.taskQueue);
    // The store has a task before its memo has a state.
    if (!hasBegun(run)) return this.ofQueue(taskQueue);
    if (ref.key && (await opened.wasPruned(ref.key))) return direct(opened);
    return this.elsewhere(opened, taskQueue, `It lacks the task "${ref.taskId}"`);
  }

  async ofQueue(taskQueue: string): Promise<Reader> {
    const opened = await this.open();
    if (!opened) return this.viaWorker(taskQueue);
    if (Date.now() - (this.sharedAt.get(taskQueue) ?? 0) < trustTime) return direct(opened);
    const workers = await listWorkers(this.temporal, taskQueue);
    if (workers.some((worker) => usesStore(worker, opened.store.id, opened.database)))
      this.sharedAt.set(taskQueue, Date.now());
    else if (workers.some(({ database }) => database))
      return this.elsewhere(opened, taskQueue, `The workers of the queue "${taskQueue}" use another`);
    return direct(opened);
  }

  /** For a read that Temporal answers, and that an outage of the store must not hold up. */
  async refuseWrongStore(found: FoundTask): Promise<void> {
    if (this.store.isNamed)
      await this.of(found).catch((error) => hasCode(error, 'wrong_store') && Promise.reject(error));
  }

  viaWorker(taskQueue: string): Reader {
    const read: Read = (name, input, signal) =>
      readViaWorker(this.temporal, taskQueue, name, input as never, signal) as never;
    return Object.assign(read, { isDirect: false });
  }

  /** Only a client that has the workers' store can tell. */
  async haveWorkersLeft(taskQueue: string): Promise<boolean> {
    const left = this.open().then((opened) => opened?.haveWorkersLeft(this.namespace, taskQueue));
    return (await left.catch(() => false)) ?? false;
  }

  /** The store is down, or no worker answers. Either may pass. */
  async isUnreachable(error: unknown): Promise<boolean> {
    return isUnanswered(error) || hasCode(error, 'store_unavailable') || this.store.isOutage(error);
  }

  private elsewhere({ store }: OpenRecord, taskQueue: string, finding: string): Reader {
    const error = new YnuoError(
      'wrong_store',
      `This client has the wrong store, ${store.name}. ${finding}. Give the client the workers' databaseUrl or home (YNUO_DATABASE_URL or YNUO_HOME), or neither.`,
    );
    if (this.store.isNamed) throw error;
    this.warn(error);
    return this.viaWorker(taskQueue);
  }

  private warn({ code, message }: YnuoError): undefined {
    if (!this.hasWarned)
      process.emitWarning(`${message} It reads through a worker instead.`, { type: 'YnuoWarning', code });
    this.hasWarned = true;
  }
}

/** The file can't be used here, or has been copied to Postgres. Either way, the workers have the store. */
function isPassable(error: unknown): boolean {
  return hasCode(error, 'no_driver') || hasCode(error, 'different_store');
}

function direct({ read }: OpenRecord): Reader {
  return Object.assign(read, { isDirect: true });
}

export function foundIn(namespace: string, run: WorkflowExecutionDescription): FoundTask {
  const firstRunId = run.raw.workflowExecutionInfo?.firstRunId;
  // A sub-agent's ID is never used twice.
  const key = firstRunId && !run.memo?.controller ? digest(namespace, firstRunId) : undefined;
  return { run, ref: { taskId: run.workflowId, key }, taskQueue: run.taskQueue };
}

/** What any task says of itself, wherever it was found. */
export function aboutTask({ run, stored }: FoundTask): {
  state: TaskState;
  isOpen: boolean;
  agent?: string;
  goal?: string;
  startedAt: Date;
  endedAt?: Date;
} {
  if (run) {
    const { agent, goal } = (run.memo ?? {}) as { agent?: string; goal?: string };
    return { state: stateOf(run), isOpen: isOpen(run), agent, goal, startedAt: run.startTime, endedAt: run.closeTime };
  }
  const { agent, goal, startedAt, ending } = stored;
  const endedAt = ending && new Date(ending.at);
  return { state: ending?.status ?? 'aborted', isOpen: false, agent, goal, startedAt: new Date(startedAt), endedAt };
}

/** What the console and the command line need of a client beyond its public methods. */
export interface ClientConnection {
  records: Records;
  /** The front page of the Temporal UI, without a closing slash. */
  uiUrl?: string;
}

/** Registered, because a bundler may have given a program two copies of this module. */
const key = Symbol.for('ynuo.connection');

export function connectionField(connection: ClientConnection): object {
  return { [key]: connection };
}

export function connectionOf(owner: object): ClientConnection | undefined {
  return Reflect.get(owner, key);
}

export function recordsOf(client: object): Records {
  return (connectionOf(client) as ClientConnection).records;
}
