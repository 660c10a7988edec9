import {
  type CallToolResult,
  type InputRequiredResult,
  inputRequired,
  type ServerContext,
} from '@modelcontextprotocol/server';
import type { Task } from '../../client/index.js';
import { YnuoError } from '../../core/errors.js';
import { holdsCalls } from '../../core/status.js';
import type { TaskStatus } from '../../core/task.js';
import type { CallerTasks } from './caller-tasks.js';
import { applyReplies, formsFor } from './elicitation.js';
import { follow } from './follow.js';
import { endedReport, openReport, progressOf } from './reports.js';

export type CallResult = CallToolResult | InputRequiredResult;

interface AwaitOptions {
  seconds: number;
  /** Where in a long output to begin. */
  offset?: number;
}

/** The official client gives up on a call after ten rounds of questions, and would then lose the task's ID. */
const maxRounds = 8;
const formTimeout = 600_000;
/** Some clients wait for a call only as long as progress keeps coming. */
const heartbeatInterval = 10_000;

/** One `tools/call` that waits for a task. The task goes on whatever becomes of the call. */
export class Call {
  /** The task that this call is about, once that is known. */
  task?: Task;
  #rounds = 0;
  #notified = 0;
  #message = '';

  constructor(
    readonly tasks: CallerTasks,
    readonly context: ServerContext,
    private mayElicit: boolean,
  ) {}

  /**
   * From 2026-07-28 on, a client brings the replies to forms by repeating its call. This gives them to the task that
   * asked, and returns it. The state needs no signature, because the task's owner is checked as for any other ID.
   */
  async resume(): Promise<Task | undefined> {
    const { requestState, inputResponses = {} } = this.context.mcpReq;
    const state = requestState<string>();
    if (state === undefined) return undefined;
    const [, id, rounds, notified] = /^(\S+) (\d{1,3}) (\d{1,9})$/.exec(state) ?? [];
    if (id === undefined)
      throw new YnuoError('invalid_request', 'The requestState is not one of this server. Send it back unchanged.');
    this.task = await this.tasks.get(id);
    this.#rounds = Number(rounds);
    this.#notified = Number(notified);
    await this.#answer(this.task, inputResponses);
    return this.task;
  }

  /** The task's result, or else where it stands. Its questions are put to the client meanwhile. */
  async await(task: Task, { seconds, offset }: AwaitOptions): Promise<CallResult> {
    const { signal, envelope } = this.context.mcpReq;
    const onStatus = (status: TaskStatus): void => this.#report(`Task ${task.id}: ${progressOf(status)}`);
    const until = Date.now() + seconds * 1_000;
    this.task = task;
    this.#report(`Task ${task.id}`);
    const heartbeat = setInterval(() => this.#notify(), heartbeatInterval);
    try {
      for (let askedFor = 0; ; ) {
        const latest = await follow(task, { until: until + askedFor, signal, onStatus });
        if ('result' in latest) return await endedReport(task, latest.result, offset);
        const { status } = latest;
        const forms = formsFor(status);
        // Only a worker can take an answer.
        const isServed = !status.warning || holdsCalls(status.warning);
        if (!this.mayElicit || !isServed || Object.keys(forms).length === 0) return openReport(task.id, status);
        if (envelope) {
          if (this.#rounds >= maxRounds) return openReport(task.id, status);
          const requestState = `${task.id} ${this.#rounds + 1} ${this.#notified}`;
          return inputRequired({ inputRequests: forms, requestState });
        }
        const askedAt = Date.now();
        await this.#answer(task, await this.#sendFirst(forms));
        askedFor += Date.now() - askedAt;
      }
    } finally {
      clearInterval(heartbeat);
    }
  }

  /** Before 2026-07-28 the server asks by a request of its own. The SDK's shim would turn a failed one into an error. */
  async #sendFirst(forms: ReturnType<typeof formsFor>): Promise<Record<string, unknown>> {
    const { send, signal } = this.context.mcpReq;
    const [first] = Object.entries(forms);
    return first ? { [first[0]]: await send(first[1], { signal, timeout: formTimeout }).catch(() => undefined) } : {};
  }

  async #answer(task: Task, replies: Record<string, unknown>): Promise<void> {
    // Whoever has declined is not asked again in the same call.
    if (!(await applyReplies(task, replies, this.tasks))) this.mayElicit = false;
  }

  #report(message: string): void {
    if (message === this.#message) return;
    this.#message = message;
    this.#notify();
  }

  /** `progress` must rise with each notification, and a plan may shrink, so it only counts them. */
  #notify(): void {
    const { _meta, notify } = this.context.mcpReq;
    if (_meta?.progressToken === undefined) return;
    this.#notified += 1;
    const params = { progressToken: _meta.progressToken, progress: this.#notified, message: this.#message };
    notify({ method: 'notifications/progress', params }).catch(() => {});
  }
}
