import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type InputRequiredResult,
  inputRequired,
  type ServerContext,
} from '@modelcontextprotocol/server';
import type { Task } from '../../client/index.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { holdsCalls } from '../../core/machine/status.js';
import { hasEnded, type TaskResult, type TaskStatus } from '../../core/task.js';
import { answerQuestion, type CallerTasks, unknownTask } from './caller-tasks.js';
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

type ResultOrStatus = { result: TaskResult } | { status: TaskStatus };

interface FollowOptions {
  /** The time at which to give up, in milliseconds since 1970. The task is looked at once, whatever it is. */
  until: number;
  signal: AbortSignal;
  onStatus?(status: TaskStatus): void;
}

/** Follows a task until it ends, until it needs a person, or until the time is up. */
export async function follow(task: Task, { until, signal, onStatus }: FollowOptions): Promise<ResultOrStatus> {
  const timeUp = AbortSignal.timeout(Math.max(Math.ceil(until - Date.now()), 0));
  try {
    const parts = until > Date.now() ? task.watch({ text: false, signal: AbortSignal.any([signal, timeUp]) }) : [];
    for await (const part of parts) {
      if (part.type !== 'status' || hasEnded(part.status.state)) continue;
      onStatus?.(part.status);
      if (needsPerson(part.status)) return part;
    }
  } catch (error) {
    if (signal.aborted || !(timeUp.aborted || hasCode(error, 'unknown_task'))) throw error;
  }
  try {
    const status = await task.status();
    // The status already warns of a missing worker.
    return hasEnded(status.state) ? { result: await task.result({ signal, onWarning: () => {} }) } : { status };
  } catch (error) {
    throw hasCode(error, 'unknown_task') ? unknownTask(task.id) : error;
  }
}

function needsPerson({ state, waitingFor }: TaskStatus): boolean {
  const isBlocked = state === 'paused' || (state === 'waiting_input' && waitingFor.length > 0);
  return isBlocked || waitingFor.some(({ kind }) => kind === 'question');
}

// A task's questions as MCP's forms, and the replies to those forms as answers.

interface Form {
  method: 'elicitation/create';
  params: {
    message: string;
    requestedSchema: { type: 'object'; properties: { answer: { type: 'string'; title: string } }; required: string[] };
  };
}

const maxFormsAtOnce = 20;

/** From 2026-07-28 on, each request carries its client's capabilities. Before that, they came with `initialize`. */
export function capabilitiesIn({ mcpReq }: ServerContext): unknown {
  return mcpReq.envelope && Reflect.get(mcpReq.envelope, CLIENT_CAPABILITIES_META_KEY);
}

/** A client that names no mode of elicitation takes forms. */
export function takesForms(capabilities: unknown): boolean {
  const modes = isObject(capabilities) ? capabilities.elicitation : undefined;
  return isObject(modes) && (modes.form !== undefined || modes.url === undefined);
}

/** A form for each open question, by the question's ID. No other kind of wait ever gets one. */
export function formsFor({ waitingFor }: TaskStatus): Record<string, Form> {
  const forms = waitingFor.flatMap((wait) => (wait.kind === 'question' ? [[wait.id, formFor(wait.question)]] : []));
  return Object.fromEntries(forms.slice(0, maxFormsAtOnce));
}

function formFor(message: string): Form {
  const properties = { answer: { type: 'string' as const, title: 'Answer' } };
  return {
    method: 'elicitation/create',
    params: { message, requestedSchema: { type: 'object', properties, required: ['answer'] } },
  };
}

/** Returns whether every reply held an answer. A form that was declined or left empty leaves its question open. */
export async function applyReplies(task: Task, replies: Record<string, unknown>, by: CallerTasks): Promise<boolean> {
  const entries = Object.entries(replies);
  let answered = 0;
  for (const [id, reply] of entries.slice(0, maxFormsAtOnce)) {
    const answer = isObject(reply) && reply.action === 'accept' && isObject(reply.content) && reply.content.answer;
    if (typeof answer !== 'string' || answer.trim() === '') continue;
    answered += 1;
    await answerQuestion(task, id, answer, by).catch((error) => {
      // While the form was open, the question may have expired or been answered elsewhere.
      if (!hasCode(error, 'unknown_request') && !hasCode(error, 'task_ended')) throw error;
    });
  }
  return answered > 0 && answered === entries.length;
}
