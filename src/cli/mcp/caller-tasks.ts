import { randomUUID } from 'node:crypto';
import type { Task } from '../../client/index.js';
import { listTasks } from '../../client/lists/list-tasks.js';
import { refuseOtherCaller } from '../../client/messages.js';
import { aboutTask, type Records } from '../../client/reads/records.js';
import { startTask } from '../../client/task/start.js';
import { TaskHandle } from '../../client/task/task-handle.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import { quote } from '../../core/suggest.js';
import type { TaskRequest } from '../../core/task.js';
import { callerKey, digest } from '../../platform/digest.js';

/** Whom a call acts for. It comes from the command line or from `authorize`, and never from the call. */
export type McpCaller = Pick<TaskRequest, 'principal' | 'context'>;

/** The fields of a task request that an MCP call may set. */
export type CallRequest = Pick<TaskRequest, 'agent' | 'goal' | 'template' | 'inputs'>;

export interface TaskService {
  records: Records;
  taskQueue: string;
  limits?: TaskRequest['limits'];
}

export function unknownTask(id: string): YnuoError {
  return new YnuoError('unknown_task', `You have no task ${quote(id)}. list_tasks shows those that you have.`);
}

/**
 * The tasks that one principal, or else one context, has started over MCP. Each ID begins with a digest of its owner, so
 * that any process can tell whose it is, without a worker or a look-up.
 */
export class CallerTasks {
  readonly #prefix: string;
  /** Release 0.2.0 gave this one to every context. */
  readonly #sharedPrefix: string;

  constructor(
    private readonly service: TaskService,
    private readonly caller: McpCaller,
  ) {
    const { principal, context = {} } = caller;
    const prefixOf = (owner: unknown): string => `mcp-${digest(service.taskQueue, owner).slice(0, 20)}-`;
    this.#sharedPrefix = prefixOf(principal?.id ?? null);
    this.#prefix = principal || Object.keys(context).length === 0 ? this.#sharedPrefix : prefixOf(context);
  }

  async answer(task: Task, id: string, answer: string): Promise<void> {
    await refuseOtherCaller(this.service.records, task.id, this.caller);
    await task.answer(id, answer, { by: this.caller.principal?.id ?? 'An MCP client' });
  }

  /** The same key with the same request gives the same task. */
  async start(request: CallRequest, key: string = randomUUID()): Promise<Task> {
    const { records, taskQueue, limits } = this.service;
    const suffix = digest(key).slice(0, 16);
    const id = ((await this.#ownsShared(this.#sharedPrefix + suffix)) ? this.#sharedPrefix : this.#prefix) + suffix;
    const whole = { ...request, ...this.caller, limits, fromUser: true };
    try {
      // `authorize` may give a retry another context, such as the ID of the HTTP request.
      const { confirm } = await startTask(records, whole, { id, taskQueue, identity: request });
      return new TaskHandle(records, id, false, confirm);
    } catch (error) {
      if (!hasCode(error, 'id_in_use')) throw error;
      throw new YnuoError(
        'id_in_use',
        `The key ${quote(key)} has already started the task ${id}, with other arguments. Ask after that task with get_task, or use a new key for new work.`,
      );
    }
  }

  /** Another's task is refused in the same words as one that doesn't exist. */
  async get(id: string): Promise<Task> {
    if (!(await this.#owns(id))) throw unknownTask(id);
    return new TaskHandle(this.service.records, id);
  }

  async timesOf({ id }: Task): Promise<{ startedAt: Date; endedAt?: Date }> {
    return aboutTask(await this.service.records.find(id));
  }

  /** Open tasks come first, then the latest. */
  async list(count: number): Promise<object[]> {
    const { records, taskQueue } = this.service;
    const found: object[] = [];
    for await (const task of listTasks(records, { taskQueue, principal: this.caller.principal?.id })) {
      const { id: taskId, state: status, agent, goal, startedAt } = task;
      if ((await this.#owns(taskId)) && found.push({ taskId, status, agent, goal, startedAt }) === count) break;
    }
    return found;
  }

  async #owns(id: string): Promise<boolean> {
    return hasPrefix(id, this.#prefix) || this.#ownsShared(id);
  }

  async #ownsShared(id: string): Promise<boolean> {
    if (this.#sharedPrefix === this.#prefix || !hasPrefix(id, this.#sharedPrefix)) return false;
    const read = await this.service.records.ofQueue(this.service.taskQueue);
    return (await read('findTask', { taskId: id }))?.caller === callerKey(this.caller);
  }
}

/** The ID of a sub-agent's task begins with its controller's, and is longer. */
function hasPrefix(id: string, prefix: string): boolean {
  return id.startsWith(prefix) && /^[\da-f]{16}$/.test(id.slice(prefix.length));
}

// All that a caller can do to a task of theirs. Approving, rejecting and resolving are left out on purpose.

export async function answerQuestion(task: Task, id: string, answer: string, by: CallerTasks): Promise<void> {
  try {
    await by.answer(task, id, answer);
  } catch (error) {
    if (hasCode(error, 'unknown_task')) throw unknownTask(task.id);
    if (!hasCode(error, 'wrong_request') && !hasCode(error, 'unknown_request')) throw error;
    throw new YnuoError(
      'unknown_request',
      `The task has no open question ${quote(id)}. get_task shows its questions. Nothing else can be settled over MCP.`,
    );
  }
}

export async function cancel(task: Task): Promise<void> {
  try {
    await task.abort({ reason: 'The MCP client cancelled it.' });
  } catch (error) {
    if (hasCode(error, 'unknown_task')) throw unknownTask(task.id);
    if (!hasCode(error, 'task_ended')) throw error;
  }
}
