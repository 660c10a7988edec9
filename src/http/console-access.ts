import { type ClientConnection, connectionOf } from '../client/connection.js';
import type { Task, YnuoClient } from '../client/index.js';
import { aboutTask, type FoundTask, type Records } from '../client/records.js';
import { principalOf } from '../client/run-owner.js';
import { hasCode } from '../core/errors.js';
import type { Rule } from '../core/fields.js';
import type { JsonObject } from '../core/json.js';
import { quote, suggest } from '../core/suggest.js';
import type { Principal } from '../core/task.js';
import { uiLinkTo } from '../report/snapshot.js';
import { type ConsoleOptions, offeredAgents, type ScopedUser } from './console-options.js';
import { HttpError } from './http-error.js';

/** For each call of the page, the fields that it takes and what it does. */
export type Calls<Api> = {
  [Name in keyof Api]: Api[Name] extends (input: infer Input) => infer Output
    ? { fields: Record<keyof Input, Rule>; run(access: ConsoleAccess, input: Input): Promise<Output> }
    : never;
};

/** What one user may reach. Every call gets its task from here, so that none can bypass the scope. */
export class ConsoleAccess {
  readonly client: YnuoClient;
  readonly records: Records;
  readonly by: string;
  readonly scope: ScopedUser['scope'];
  readonly #uiUrl?: string;

  constructor(
    private readonly options: ConsoleOptions,
    private readonly user: ScopedUser,
    /** Fires when the page no longer waits for the answer. */
    readonly signal: AbortSignal,
  ) {
    const { records, uiUrl } = connectionOf(options.client) as ClientConnection;
    this.client = options.client;
    this.records = records;
    this.by = user.principal.id;
    this.scope = user.scope;
    this.#uiUrl = options.uiUrl?.replace(/\/$/, '') ?? uiUrl;
  }

  /** A task outside the scope gets the same answer as one that doesn't exist. */
  async open(id: string): Promise<{ task: Task; found: FoundTask }> {
    const found = await this.#find(id);
    if (!found || !(await this.#isInScope(found))) throw new HttpError(404, `There is no task ${quote(id)}.`);
    return { task: this.client.task(id), found };
  }

  /** New steps run with the task's permissions, so only a user who holds them all may choose or ask for any. */
  async openToReplan(id: string): Promise<Task> {
    const { task, found } = await this.open(id);
    const stored = await (await this.records.of(found))('findTask', found.ref);
    if (!stored) throw new HttpError(409, `The task ${quote(id)} has not begun. Try again once a worker has taken it.`);
    const lacking = stored.permissions?.filter((name) => !this.user.principal.permissions?.includes(name)) ?? [];
    if (lacking.length === 0) return task;
    const names = lacking.map((name) => quote(name)).join(', ');
    throw new HttpError(
      403,
      `This task has permissions that you lack: ${names}. Ask someone who has them to replan it.`,
    );
  }

  async #isInScope(found: FoundTask): Promise<boolean> {
    const { agent, principal } = this.scope;
    if (agent === undefined && principal === undefined) return true;
    const { run, stored } = found;
    // A sub-agent's task hands verdicts on to its root, and shares that one's stored values.
    const controller = run ? run.memo?.controller : stored.rootTaskId;
    if (typeof controller === 'string') {
      const above = await this.#find(controller);
      return above !== undefined && this.#isInScope(above);
    }
    if (agent !== undefined && aboutTask(found).agent !== agent) return false;
    return (
      principal === undefined || principal === (run ? await principalOf(this.records.temporal, run) : stored.principal)
    );
  }

  uiLinkTo(id: string): string | undefined {
    return uiLinkTo({ uiUrl: this.#uiUrl, namespace: this.records.namespace }, id);
  }

  /** A new task acts for the scope's principal, if there is one, so that the user can see it. */
  owner(name?: string): { agent?: string; principal: Principal; taskQueue?: string } {
    const names = offeredAgents(this.options, this.user)?.map((agent) => agent.name);
    const agent = name ?? (names?.length === 1 ? names[0] : undefined);
    if (names && !names.includes(agent ?? ''))
      throw new HttpError(
        403,
        `This console doesn't offer the agent ${quote(agent ?? '')}.${suggest(agent ?? '', names)}`,
      );
    const principal = { ...this.user.principal, id: this.scope.principal ?? this.by };
    return { agent, principal, taskQueue: this.options.taskQueue };
  }

  get permissions(): string[] | undefined {
    return this.user.principal.permissions;
  }

  get context(): JsonObject | undefined {
    return this.user.context;
  }

  /** The console's chats have names of their own, so that staff never write into a customer's. */
  session(name: string): string {
    return `console:${encodeURIComponent(this.by)}:${name}`;
  }

  #find(id: string): Promise<FoundTask | undefined> {
    return this.records.find(id).catch((error) => {
      if (hasCode(error, 'unknown_task')) return undefined;
      throw error;
    });
  }
}
