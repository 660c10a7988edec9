import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AttachmentInput } from '../../core/attachments.js';
import { readValue } from '../../core/contracts/record.js';
import type { StreamPart } from '../../core/conversation.js';
import { readEvent } from '../../core/decisions/outside-events.js';
import { type Reason, YnuoError } from '../../core/errors.js';
import type { TaskEvent } from '../../core/events.js';
import type { Json, JsonObject } from '../../core/json.js';
import type { Plan } from '../../core/plans/plan.js';
import { quote } from '../../core/suggest.js';
import {
  type Resolution,
  type TaskResult,
  type TaskStatus,
  type TypedTaskResult,
  withWholeValue,
} from '../../core/task.js';
import { addressOfTask } from '../../platform/digest.js';
import { checkMethodOptions, commandArgument } from '../options/options.js';
import { aboutTask, type Records } from '../reads/records.js';
import { isMemoFull } from '../temporal/describe.js';
import { retryWhileServerDown } from '../temporal/outages.js';
import { principalOf } from '../temporal/run-owner.js';
import { isPolled, isUnanswered, noWorkerError, readViaWorker } from '../temporal/workers.js';
import { checkAttachments, upload } from './attachments.js';
import { CommandSender } from './commands.js';
import { streamTask, watchTask } from './follow.js';
import { awaitResult, withOutput } from './result.js';
import { type Started, startTask } from './start.js';
import { openRequests, readStatus } from './status.js';
import type {
  RerunOptions,
  ResultOptions,
  SenderOptions,
  Task,
  UnmaskOptions,
  VerdictOptions,
  WatchedPart,
} from './task.js';
import { maskAsShown, unmask } from './unmask.js';

const workerCheckInterval = 5_000;

export class TaskHandle<Output = Json> implements Task<Output> {
  readonly #records: Records;
  readonly #commands: CommandSender;
  /** Its type promises that a task that is done has `output`, so a large one must be fetched. */
  readonly #hasTypedOutput: boolean;
  /** Comes between a read and its caller, who must not get the task of another request. */
  readonly #confirm: Started['confirm'];

  constructor(
    records: Records,
    readonly id: string,
    hasTypedOutput = false,
    confirm?: Started['confirm'],
  ) {
    this.#records = records;
    this.#commands = new CommandSender(records, id);
    this.#hasTypedOutput = hasTypedOutput;
    this.#confirm = confirm;
  }

  async status(options: UnmaskOptions = {}): Promise<TaskStatus> {
    checkMethodOptions('status', options);
    const status = await readStatus(this.#records, this.id);
    await this.#confirm?.();
    if (!options.unmask) return status;
    const waitingFor = await Promise.all(
      status.waitingFor.map((wait) => withWholeValue(wait, (ref) => this.read(ref))),
    );
    return this.#unmask({ ...status, waitingFor });
  }

  async result(options: ResultOptions = {}): Promise<TypedTaskResult<Output>> {
    checkMethodOptions('result', options);
    const { signal, onWarning = warn } = options;
    const found = await retryWhileServerDown(() => this.#records.find(this.id), signal);
    await this.#records.refuseWrongStore(found);
    const finished = new AbortController();
    const stop = signal ? AbortSignal.any([signal, finished.signal]) : finished.signal;
    // Temporal's client leaves a listener behind for each long poll.
    setMaxListeners(0, stop);
    void this.#warnIfUnserved(found.taskQueue, stop, onWarning).catch(() => {});
    try {
      const wait = (): Promise<TaskResult> =>
        this.#records.temporal.withAbortSignal(stop, () => awaitResult(this.#records, found));
      const result = await retryWhileServerDown(wait, signal);
      await this.#confirm?.(signal);
      if (options.unmask)
        return (await this.#unmask(await withOutput(this, result), signal)) as TypedTaskResult<Output>;
      if (!this.#hasTypedOutput || result.status !== 'done') return result as TypedTaskResult<Output>;
      // The result itself needs no worker, so a missing one costs only the output.
      return (await withOutput(this, result).catch((error) => {
        if (!isUnanswered(error)) throw error;
        onWarning({ code: error.code, message: `The output is too large to come with the result. ${error.message}` });
        return result;
      })) as TypedTaskResult<Output>;
    } finally {
      finished.abort();
    }
  }

  async replan(reason: string, options?: SenderOptions & { plan?: Plan; check?: boolean }): Promise<void> {
    commandArgument('replan', options, { reason });
    if (typeof reason !== 'string' || (reason.trim() === '' && !options?.plan)) {
      throw new YnuoError('invalid_command', 'A replan needs a reason: text that says what should change.');
    }
    const argument = { reason, plan: options?.plan, by: options?.by };
    await (options?.check
      ? this.#commands.update('replan', undefined, argument)
      : this.#commands.signal('replan', argument));
  }

  async abort(options?: SenderOptions & { rollback?: boolean; reason?: string }): Promise<void> {
    await this.#commands.signal('abort', commandArgument('abort', options));
  }

  pause(options?: SenderOptions): Promise<void> {
    return this.#commands.update('pause', options);
  }

  resume(options?: SenderOptions): Promise<void> {
    return this.#commands.update('resume', options);
  }

  async approve(id: string, options?: VerdictOptions & { args?: JsonObject }): Promise<void> {
    commandArgument('approve', options, { id });
    const args = options?.args && (await this.#maskAsShown(id, options.args));
    return this.#commands.settle('approve', { ...options, ...(args && { args }) }, { id });
  }

  reject(id: string, options?: VerdictOptions): Promise<void> {
    return this.#commands.settle('reject', options, { id });
  }

  answer(id: string, value: Json, options?: SenderOptions): Promise<void> {
    return this.#commands.settle('answer', options, { id, value });
  }

  resolve(id: string, outcome: (Resolution & SenderOptions) | Resolution['outcome'], none?: unknown): Promise<void> {
    if (none !== undefined) {
      const remedy = 'Put "output" and "by" beside the outcome: resolve(id, { outcome, output, by }).';
      return Promise.reject(new YnuoError('invalid_command', `resolve takes two arguments. ${remedy}`));
    }
    return this.#commands.settle('resolve', typeof outcome === 'string' ? { outcome } : outcome, { id });
  }

  async emit(name: string, value: Json = null, options?: SenderOptions & { id?: string }): Promise<void> {
    // With an ID, a signal that the connection repeats counts once.
    const event = readEvent({ ...commandArgument('event', options, { name, value }), id: options?.id ?? randomUUID() });
    await this.#commands.signal('event', { ...event, by: options?.by });
  }

  async *events(options: { after?: number; signal?: AbortSignal } = {}): AsyncGenerator<TaskEvent> {
    checkMethodOptions('events', options);
    const events = this.#confirmed(streamTask(this.#records, this.id, { ...options, text: false }), options.signal);
    yield* events as AsyncGenerator<TaskEvent>;
  }

  async *stream(options: { after?: number; signal?: AbortSignal } = {}): AsyncGenerator<StreamPart> {
    checkMethodOptions('stream', options);
    yield* this.#confirmed(streamTask(this.#records, this.id, { ...options, text: true }), options.signal);
  }

  async *watch(options: { text?: boolean; signal?: AbortSignal } = {}): AsyncGenerator<WatchedPart> {
    checkMethodOptions('watch', options);
    const { text = true, signal } = options;
    yield* this.#confirmed(watchTask(this.#records, this.id, { text, signal }), signal);
  }

  async send(text: string, options?: SenderOptions & { id?: string; attachments?: AttachmentInput[] }): Promise<void> {
    if (options?.attachments === undefined) return this.#commands.update('message', options, { text });
    const files = checkAttachments(options.attachments);
    const message = { ...options, id: options.id ?? randomUUID(), attachments: files.refs };
    // Checked before the upload too, which a refusal would waste.
    commandArgument('message', message, { text });
    const run = await this.#commands.describeOpen();
    const principal = await principalOf(this.#records.temporal, run);
    await upload(
      this.#records.temporal,
      run.taskQueue,
      { address: addressOfTask(this.id, message.id), principal },
      files,
    );
    return this.#commands.update('message', message, { text });
  }

  async read(ref: string, options: UnmaskOptions = {}): Promise<Json> {
    checkMethodOptions('read', options);
    const found = await this.#records.find(this.id);
    await this.#confirm?.();
    const value = await readValue(await this.#records.of(found), found.ref, ref);
    return options.unmask ? this.#unmask(value) : value;
  }

  async rerun(options: RerunOptions): Promise<Task<Output>> {
    checkMethodOptions('rerun', options);
    const { from, confirm = false, id, taskQueue } = options;
    const found = await this.#records.find(this.id);
    await this.#confirm?.();
    if (aboutTask(found).isOpen)
      throw new YnuoError(
        'wrong_state',
        `The task "${this.id}" is still open. Let it end, or abort it, before a rerun.`,
      );
    const queue = taskQueue ?? found.taskQueue;
    const { request, repeats } = await readViaWorker(this.#records.temporal, queue, 'previewRerun', {
      taskId: this.id,
      from,
    });
    if (repeats.length > 0 && !(typeof confirm === 'function' ? await confirm(repeats) : confirm)) {
      const writes = [...new Set(repeats.map(({ stepId, tool }) => `${tool} in step "${stepId}"`))].join(', ');
      throw new YnuoError(
        'not_confirmed',
        `The rerun would make these writes again: ${writes}. Confirm it, or rerun from a later step.`,
      );
    }
    if (repeats.length > 0) Object.assign(request.rerun ?? {}, { confirm: true });
    const started = await startTask(this.#records, request, { id, taskQueue: queue });
    return new TaskHandle(this.#records, started.id, this.#hasTypedOutput, started.confirm);
  }

  async *#confirmed<T>(items: AsyncIterable<T>, signal?: AbortSignal): AsyncGenerator<T> {
    for await (const item of items) {
      await this.#confirm?.(signal);
      yield item;
    }
  }

  #unmask<T>(value: T, signal?: AbortSignal): Promise<T> {
    return unmask({ records: this.#records, taskId: this.id, signal }, value);
  }

  /** An approver may have edited the real values, which must not enter the history. */
  async #maskAsShown(id: string, args: JsonObject): Promise<JsonObject> {
    const run = await this.#commands.describeOpen();
    const wait = (await openRequests(this.#records, this.id)).find((open) => open.id === id);
    if (!wait && isMemoFull(run)) {
      throw new YnuoError(
        'unknown_request',
        `The task "${this.id}" has logged no open request ${quote(id)}. Check the ID, and if the request has only just opened, try again.`,
      );
    }
    if (wait?.kind !== 'approval') return args;
    const { args: shown } = await withWholeValue(wait, (ref) => this.read(ref));
    return maskAsShown({ records: this.#records, taskId: this.id }, shown, args);
  }

  async #warnIfUnserved(taskQueue: string, signal: AbortSignal, onWarning: (warning: Reason) => void): Promise<void> {
    do await sleep(workerCheckInterval, undefined, { signal });
    while (await isPolled(this.#records.temporal, taskQueue));
    const { code, message } = noWorkerError(taskQueue);
    onWarning({ code, message });
  }
}

function warn({ code, message }: Reason): void {
  process.emitWarning(message, { type: 'YnuoWarning', code });
}
