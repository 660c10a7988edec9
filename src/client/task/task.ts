import type { AttachmentInput } from '../../core/attachments.js';
import type { StreamPart } from '../../core/conversation.js';
import type { Reason } from '../../core/errors.js';
import type { TaskEvent } from '../../core/events.js';
import type { Json, JsonLike, JsonObjectLike } from '../../core/json.js';
import type { Plan } from '../../core/plans/plan.js';
import type { Effect, Resolution, TaskStatus, TypedTaskResult } from '../../core/task.js';

export interface UnmaskOptions {
  /** Gives the real values in place of their placeholders, apart from known credentials. */
  unmask?: boolean;
}

export interface ResultOptions extends UnmaskOptions {
  /** Stops the waiting, not the task. */
  signal?: AbortSignal;
  /** Called once if no worker serves the task. Default: a process warning. */
  onWarning?(warning: Reason): void;
}

export interface SenderOptions {
  /** Who sends the command, for the audit. */
  by?: string;
}

export interface VerdictOptions extends SenderOptions {
  /** Those that `by` holds, as your own sign-in says. A request may demand one of its approvers. */
  permissions?: string[];
  reason?: string;
}

export interface RerunOptions {
  from: string;
  /** Needed where writes would happen again: true, or a function that is shown them. */
  confirm?: boolean | ((writes: Effect[]) => boolean | Promise<boolean>);
  id?: string;
  taskQueue?: string;
}

/** A part of a task's stream, or its status at that point. */
export type WatchedPart = StreamPart | { type: 'status'; status: TaskStatus };

/** A handle on one task. It holds nothing but the ID, so any process can make one at any time. */
export interface Task<Output = Json> {
  readonly id: string;
  status(options?: UnmaskOptions): Promise<TaskStatus>;
  /** Resolves for every ending. It keeps waiting while workers or the server are down. */
  result(options?: ResultOptions): Promise<TypedTaskResult<Output>>;
  /**
   * Revises the unfinished steps at the next step boundary. With `plan`, its steps replace them and no model is needed.
   * With `check`, it needs a worker, and throws where the checks refuse the replan.
   */
  replan(reason: string, options?: SenderOptions & { plan?: Plan; check?: boolean }): Promise<void>;
  /** Ends the task. Completed writes are undone unless `rollback` is false. */
  abort(options?: SenderOptions & { rollback?: boolean; reason?: string }): Promise<void>;
  /** Running calls finish, and nothing new starts until `resume`. */
  pause(options?: SenderOptions): Promise<void>;
  resume(options?: SenderOptions): Promise<void>;
  /** With `args`, the call runs with these arguments in place of all its own. */
  approve<Args>(id: string, options?: VerdictOptions & { args?: JsonObjectLike<Args> }): Promise<void>;
  reject(id: string, options?: VerdictOptions): Promise<void>;
  answer<Value>(id: string, value: JsonLike<Value>, options?: SenderOptions): Promise<void>;
  resolve<Value>(
    id: string,
    outcome: (Resolution<JsonLike<Value>> & SenderOptions) | Resolution['outcome'],
  ): Promise<void>;
  /** Sends an outside event, which is kept until a step or call takes it. One name and `id` count once. It needs no worker. */
  emit<Value>(name: string, value?: JsonLike<Value>, options?: SenderOptions & { id?: string }): Promise<void>;
  /** Gives the task a user's message. Once this has returned, no write that was chosen without it is made. */
  send(text: string, options?: SenderOptions & { id?: string; attachments?: AttachmentInput[] }): Promise<void>;
  /** The task's events and the pieces of its answer, in one order, from the position `after` until the task ends. */
  stream(options?: { after?: number; signal?: AbortSignal }): AsyncGenerator<StreamPart>;
  /** As `stream` from the start, and the open task's status whenever that has changed. With `text: false`, no pieces. */
  watch(options?: { text?: boolean; signal?: AbortSignal }): AsyncGenerator<WatchedPart>;
  /** The log of the task and its sub-agents, followed until the task ends. */
  events(options?: { after?: number; signal?: AbortSignal }): AsyncGenerator<TaskEvent>;
  /** A value that was too large to come inline, such as `outputRef`. */
  read(ref: string, options?: UnmaskOptions): Promise<Json>;
  /** Starts a new task from one step of this ended one, with the results that don't depend on that step. */
  rerun(options: RerunOptions): Promise<Task<Output>>;
}
