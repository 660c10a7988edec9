import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Client,
  type WorkflowExecutionDescription,
  WorkflowNotFoundError,
  WorkflowUpdateFailedError,
} from '@temporalio/client';
import type { CommandName } from '../core/commands.js';
import { type Reason, YnuoError } from '../core/errors.js';
import type { Json } from '../core/json.js';
import type { Plan } from '../core/plan.js';
import type { Resolution, TaskEvent, TaskResult, TaskStatus } from '../core/task.js';
import { describeTask, isOpen, stateOf } from './describe.js';
import { retryWhileServerDown } from './outages.js';
import { awaitResult } from './result.js';
import { startTask } from './start.js';
import { queryStatus, statusOfOpenTask } from './status.js';
import type { RerunOptions, ResultOptions, Task, TypedTaskResult } from './task.js';
import { isPolled, noWorkerError, readViaWorker, unwrapFailure } from './workers.js';

const workerCheckInterval = 5_000;

export class TaskHandle<Output = Json> implements Task<Output> {
  readonly #client: Client;

  constructor(
    client: Client,
    readonly id: string,
  ) {
    this.#client = client;
  }

  async status(): Promise<TaskStatus> {
    const description = await describeTask(this.#client, this.id);
    if (isOpen(description)) return statusOfOpenTask(this.#client, description);
    const { status, steps } = await awaitResult(this.#client, this.id);
    // The blackboard and the record are in the workflow, which only a worker can replay.
    const polled = await isPolled(this.#client, description.taskQueue);
    const last = polled ? await queryStatus(this.#client, description).catch(() => undefined) : undefined;
    const labelled = new Map(last?.steps.map((step) => [step.id, step]));
    return {
      ...last,
      state: status,
      steps: steps.map((step) => ({ ...labelled.get(step.id), ...step })),
      waitingFor: [],
    };
  }

  async result({ signal, onWarning = warn }: ResultOptions = {}): Promise<TypedTaskResult<Output>> {
    const { taskQueue } = await retryWhileServerDown(() => describeTask(this.#client, this.id), signal);
    const finished = new AbortController();
    const stop = signal ? AbortSignal.any([signal, finished.signal]) : finished.signal;
    // Temporal's client leaves a listener behind for each long poll.
    setMaxListeners(0, stop);
    void this.#warnIfUnserved(taskQueue, stop, onWarning).catch(() => {});
    try {
      const wait = (): Promise<TaskResult> =>
        this.#client.withAbortSignal(stop, () => awaitResult(this.#client, this.id));
      return (await retryWhileServerDown(wait, signal)) as TypedTaskResult<Output>;
    } finally {
      finished.abort();
    }
  }

  async replan(reason: string, { plan }: { plan?: Plan } = {}): Promise<void> {
    if (typeof reason !== 'string' || (reason.trim() === '' && !plan)) {
      throw new YnuoError('invalid_command', 'A replan needs a reason: text that says what should change.');
    }
    await this.#signal('replan', { reason, plan });
  }

  async abort({ rollback, reason }: { rollback?: boolean; reason?: string } = {}): Promise<void> {
    if (rollback !== undefined && typeof rollback !== 'boolean')
      throw new YnuoError('invalid_command', '"rollback" must be true or false.');
    await this.#signal('abort', { rollback, reason: reason === undefined ? undefined : String(reason) });
  }

  pause(): Promise<void> {
    return this.#update('pause');
  }

  resume(): Promise<void> {
    return this.#update('resume');
  }

  approve(id: string, options: { by?: string; reason?: string } = {}): Promise<void> {
    return this.#update('approve', { ...options, id });
  }

  reject(id: string, options: { by?: string; reason?: string } = {}): Promise<void> {
    return this.#update('reject', { ...options, id });
  }

  answer(id: string, value: Json, options: { by?: string } = {}): Promise<void> {
    return this.#update('answer', { ...options, id, value });
  }

  resolve(id: string, outcome: (Resolution & { by?: string }) | Resolution['outcome']): Promise<void> {
    return this.#update('resolve', { ...(typeof outcome === 'string' ? { outcome } : outcome), id });
  }

  async *events({ after = 0, signal }: { after?: number; signal?: AbortSignal } = {}): AsyncGenerator<TaskEvent> {
    for (let position = after; ; ) {
      const { page, wait } = await retryWhileServerDown(() => this.#eventsAfter(position, signal), signal);
      if (page.length === 0 && !wait) return;
      yield* page;
      position = page.at(-1)?.position ?? position;
      // Each read starts a workflow, so pause to let events collect.
      if (wait) await sleep(200);
    }
  }

  async read(ref: string): Promise<Json> {
    const { taskQueue } = await describeTask(this.#client, this.id);
    let json = '';
    for (let more = true; more; ) {
      const piece = await readViaWorker(this.#client, taskQueue, 'readArtifact', {
        taskId: this.id,
        ref,
        offset: json.length,
      });
      json += piece.text;
      more = piece.more;
    }
    return JSON.parse(json);
  }

  async rerun({ from, confirm = false, id, taskQueue }: RerunOptions): Promise<Task<Output>> {
    const description = await describeTask(this.#client, this.id);
    if (isOpen(description))
      throw new YnuoError(
        'wrong_state',
        `The task "${this.id}" is still open. Let it end, or abort it, before a rerun.`,
      );
    const queue = taskQueue ?? description.taskQueue;
    const { request, repeats } = await readViaWorker(this.#client, queue, 'previewRerun', { taskId: this.id, from });
    if (repeats.length > 0 && !(typeof confirm === 'function' ? await confirm(repeats) : confirm)) {
      const writes = [...new Set(repeats.map(({ stepId, tool }) => `${tool} in step "${stepId}"`))].join(', ');
      throw new YnuoError(
        'not_confirmed',
        `The rerun would make these writes again: ${writes}. Confirm it, or rerun from a later step.`,
      );
    }
    return new TaskHandle(this.#client, await startTask(this.#client, request, { id, taskQueue: queue }));
  }

  async #eventsAfter(after: number, signal?: AbortSignal): Promise<{ page: TaskEvent[]; wait: boolean }> {
    const description = await describeTask(this.#client, this.id);
    const wait = isOpen(description);
    const request = { taskId: this.id, after, wait };
    const page = await readViaWorker(this.#client, description.taskQueue, 'readEvents', request, signal).catch(
      (error) => {
        // While the task is open, keep polling until a worker is back.
        if (wait && error instanceof YnuoError && error.code === 'no_worker') return [];
        throw error;
      },
    );
    return { page, wait };
  }

  async #describeOpen(): Promise<WorkflowExecutionDescription> {
    const description = await describeTask(this.#client, this.id);
    if (isOpen(description)) return description;
    throw new YnuoError(
      'task_ended',
      `The task "${this.id}" has ended as ${stateOf(description)}, and takes no more commands.`,
    );
  }

  /** Temporal stores a signal, so it needs no running worker. */
  async #signal(name: CommandName, argument: object): Promise<void> {
    await this.#describeOpen();
    await this.#translateErrors(this.#client.workflow.getHandle(this.id).signal(name, argument));
  }

  async #update(name: CommandName, argument: object = {}): Promise<void> {
    // An update that was given up on could still take effect later, so none is sent unless a worker answers.
    await queryStatus(this.#client, await this.#describeOpen());
    await this.#translateErrors(this.#client.workflow.getHandle(this.id).executeUpdate(name, { args: [argument] }));
  }

  async #translateErrors(command: Promise<unknown>): Promise<void> {
    try {
      await command;
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) await this.#describeOpen();
      throw error instanceof WorkflowUpdateFailedError ? unwrapFailure(error) : error;
    }
  }

  async #warnIfUnserved(taskQueue: string, signal: AbortSignal, onWarning: (warning: Reason) => void): Promise<void> {
    do await sleep(workerCheckInterval, undefined, { signal });
    while (await isPolled(this.#client, taskQueue));
    const { code, message } = noWorkerError(taskQueue);
    onWarning({ code, message });
  }
}

function warn({ code, message }: Reason): void {
  process.emitWarning(message, { type: 'YnuoWarning', code });
}
