import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { AttachmentInput } from '../core/attachments.js';
import type { StreamPart } from '../core/conversation.js';
import { readEvent } from '../core/decisions/outside-events.js';
import { type Reason, YnuoError } from '../core/errors.js';
import type { Json, JsonObject } from '../core/json.js';
import type { Plan } from '../core/plan.js';
import { quote } from '../core/suggest.js';
import type { Resolution, TaskEvent, TaskResult, TaskStatus, TypedTaskResult, Wait } from '../core/task.js';
import { withWholeValue } from '../core/waits.js';
import { addressOfTask } from '../platform/upload-address.js';
import { checkAttachments, upload } from './attachments.js';
import { CommandSender } from './command-sender.js';
import { describeTask, isOpen, stateOf } from './describe.js';
import { followTask } from './follow.js';
import { findRequest, isMemoFull, readLoggedRequest, requestsInMemo } from './open-requests.js';
import { checkMethodOptions, commandArgument } from './options.js';
import { retryWhileServerDown } from './outages.js';
import { awaitResult } from './result.js';
import { principalOf } from './run-owner.js';
import { startTask } from './start.js';
import { lastStatus, statusOfOpenTask } from './status.js';
import type { RerunOptions, ResultOptions, Task, UnmaskOptions } from './task.js';
import { maskFrom, originalsViaWorker, unmaskFrom } from './unmask.js';
import { isPolled, isUnanswered, noWorkerError, readViaWorker } from './workers.js';

const workerCheckInterval = 5_000;

export class TaskHandle<Output = Json> implements Task<Output> {
  readonly #client: Client;
  readonly #commands: CommandSender;
  /** Its type promises that a task that is done has `output`, so a large one must be fetched. */
  readonly #hasTypedOutput: boolean;

  constructor(
    client: Client,
    readonly id: string,
    hasTypedOutput = false,
  ) {
    this.#client = client;
    this.#commands = new CommandSender(client, id);
    this.#hasTypedOutput = hasTypedOutput;
  }

  /** The task's state and open requests, for what comes before an update. Only a task with very many is queried. */
  static async readRequests(task: Task): Promise<Pick<TaskStatus, 'state' | 'waitingFor' | 'warning'>> {
    if (!(#client in task)) return task.status();
    const run = await describeTask(task.#client, task.id);
    return isMemoFull(run) ? task.status() : { state: stateOf(run), waitingFor: requestsInMemo(run) };
  }

  /** The requests with these IDs, with no query. Of a task with very many, some may have been settled. */
  static async findRequests(task: Task, ids: string[]): Promise<Wait[]> {
    if (!(#client in task)) return (await task.status()).waitingFor.filter(({ id }) => ids.includes(id));
    const run = await describeTask(task.#client, task.id);
    const found: Wait[] = [];
    for (const id of new Set(ids)) {
      const wait = await findRequest(task.#client, run, id);
      if (wait) found.push(wait);
    }
    return found;
  }

  async status(options: UnmaskOptions = {}): Promise<TaskStatus> {
    checkMethodOptions('status', options);
    const status = await this.#maskedStatus();
    if (!options.unmask) return status;
    const waitingFor = await Promise.all(
      status.waitingFor.map((wait) => withWholeValue(wait, (ref) => this.read(ref))),
    );
    return this.#unmask({ ...status, waitingFor });
  }

  async #maskedStatus(): Promise<TaskStatus> {
    const description = await describeTask(this.#client, this.id);
    if (isOpen(description)) return statusOfOpenTask(this.#client, description);
    const { status, steps } = await awaitResult(this.#client, this.id);
    const last = await lastStatus(this.#client, description);
    const labelled = new Map(last.steps?.map((step) => [step.id, step]));
    return {
      ...last,
      state: status,
      steps: steps.map((step) => ({ ...labelled.get(step.id), ...step })),
      waitingFor: [],
    };
  }

  async result(options: ResultOptions = {}): Promise<TypedTaskResult<Output>> {
    checkMethodOptions('result', options);
    const { signal, onWarning = warn, unmask } = options;
    const { taskQueue } = await retryWhileServerDown(() => describeTask(this.#client, this.id), signal);
    const finished = new AbortController();
    const stop = signal ? AbortSignal.any([signal, finished.signal]) : finished.signal;
    // Temporal's client leaves a listener behind for each long poll.
    setMaxListeners(0, stop);
    void this.#warnIfUnserved(taskQueue, stop, onWarning).catch(() => {});
    try {
      const wait = (): Promise<TaskResult> =>
        this.#client.withAbortSignal(stop, () => awaitResult(this.#client, this.id));
      const result = await retryWhileServerDown(wait, signal);
      if (!unmask && !(this.#hasTypedOutput && result.status === 'done')) return result as TypedTaskResult<Output>;
      if (unmask) return (await this.#unmask(await this.#withOutput(result), signal)) as TypedTaskResult<Output>;
      // The result itself needs no worker, so a missing one costs only the output.
      return (await this.#withOutput(result).catch((error) => {
        if (!isUnanswered(error)) throw error;
        onWarning({ code: error.code, message: `The output is too large to come with the result. ${error.message}` });
        return result;
      })) as TypedTaskResult<Output>;
    } finally {
      finished.abort();
    }
  }

  async replan(reason: string, options?: { plan?: Plan; check?: boolean }): Promise<void> {
    commandArgument('replan', options, { reason });
    if (typeof reason !== 'string' || (reason.trim() === '' && !options?.plan)) {
      throw new YnuoError('invalid_command', 'A replan needs a reason: text that says what should change.');
    }
    const argument = { reason, plan: options?.plan };
    await (options?.check
      ? this.#commands.update('replan', undefined, argument)
      : this.#commands.signal('replan', argument));
  }

  async abort(options?: { rollback?: boolean; reason?: string }): Promise<void> {
    await this.#commands.signal('abort', commandArgument('abort', options));
  }

  pause(none?: unknown): Promise<void> {
    return this.#commands.update('pause', none);
  }

  resume(none?: unknown): Promise<void> {
    return this.#commands.update('resume', none);
  }

  async approve(id: string, options?: { by?: string; reason?: string; args?: JsonObject }): Promise<void> {
    commandArgument('approve', options, { id });
    const args = options?.args && (await this.#maskAsShown(id, options.args));
    return this.#commands.settle('approve', { ...options, ...(args && { args }) }, { id });
  }

  reject(id: string, options?: { by?: string; reason?: string }): Promise<void> {
    return this.#commands.settle('reject', options, { id });
  }

  answer(id: string, value: Json, options?: { by?: string }): Promise<void> {
    return this.#commands.settle('answer', options, { id, value });
  }

  resolve(id: string, outcome: (Resolution & { by?: string }) | Resolution['outcome'], none?: unknown): Promise<void> {
    if (none !== undefined) {
      const remedy = 'Put "output" and "by" beside the outcome: resolve(id, { outcome, output, by }).';
      return Promise.reject(new YnuoError('invalid_command', `resolve takes two arguments. ${remedy}`));
    }
    return this.#commands.settle('resolve', typeof outcome === 'string' ? { outcome } : outcome, { id });
  }

  async emit(name: string, value: Json = null, options?: { id?: string }): Promise<void> {
    // With an ID, a signal that the connection repeats counts once.
    const event = readEvent({ ...commandArgument('event', options, { name, value }), id: options?.id ?? randomUUID() });
    await this.#commands.signal('event', event);
  }

  async *events(options: { after?: number; signal?: AbortSignal } = {}): AsyncGenerator<TaskEvent> {
    checkMethodOptions('events', options);
    const cursor = { taskId: this.id, after: options.after ?? 0, text: false };
    yield* followTask(this.#client, cursor, options.signal) as AsyncGenerator<TaskEvent>;
  }

  async *stream(options: { after?: number; signal?: AbortSignal } = {}): AsyncGenerator<StreamPart> {
    checkMethodOptions('stream', options);
    yield* followTask(this.#client, { taskId: this.id, after: options.after ?? 0, text: true }, options.signal);
  }

  async send(text: string, options?: { id?: string; attachments?: AttachmentInput[] }): Promise<void> {
    if (options?.attachments === undefined) return this.#commands.update('message', options, { text });
    const files = checkAttachments(options.attachments);
    const message = { ...options, id: options.id ?? randomUUID(), attachments: files.refs };
    // Checked before the upload too, which a refusal would waste.
    commandArgument('message', message, { text });
    const run = await this.#commands.describeOpen();
    const principal = await principalOf(this.#client, run);
    await upload(this.#client, run.taskQueue, { address: addressOfTask(this.id, message.id), principal }, files);
    return this.#commands.update('message', message, { text });
  }

  async read(ref: string, options: UnmaskOptions = {}): Promise<Json> {
    checkMethodOptions('read', options);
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
    return options.unmask ? this.#unmask(JSON.parse(json)) : JSON.parse(json);
  }

  async rerun(options: RerunOptions): Promise<Task<Output>> {
    checkMethodOptions('rerun', options);
    const { from, confirm = false, id, taskQueue } = options;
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
    return new TaskHandle(
      this.#client,
      await startTask(this.#client, request, { id, taskQueue: queue }),
      this.#hasTypedOutput,
    );
  }

  async #withOutput(result: TaskResult): Promise<TaskResult> {
    return result.outputRef === undefined ? result : { ...result, output: await this.read(result.outputRef) };
  }

  #unmask<T>(value: T, signal?: AbortSignal): Promise<T> {
    return unmaskFrom(originalsViaWorker(this.#client, this.id, signal), value);
  }

  /** An approver may have edited the real values, which must not enter the history. */
  async #maskAsShown(id: string, args: JsonObject): Promise<JsonObject> {
    const run = await this.#commands.describeOpen();
    // Also where the memo has room, since a request can be logged a moment before the memo shows it.
    const wait = requestsInMemo(run).find((open) => open.id === id) ?? (await readLoggedRequest(this.#client, run, id));
    if (!wait && isMemoFull(run)) {
      throw new YnuoError(
        'unknown_request',
        `The task "${this.id}" has logged no request ${quote(id)}. Check the ID, and if the request has only just opened, try again.`,
      );
    }
    if (wait?.kind !== 'approval') return args;
    const { args: shown } = await withWholeValue(wait, (ref) => this.read(ref));
    return maskFrom(originalsViaWorker(this.#client, this.id), shown, args);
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
