import { z } from 'zod';
import type { Task, YnuoClient } from '../../client/index.js';
import {
  aboutTask,
  type ClientConnection,
  connectionOf,
  type FoundTask,
  type Reader,
  type Records,
} from '../../client/reads/records.js';
import { principalOf } from '../../client/temporal/run-owner.js';
import type { ConsoleReads, ConsoleScope } from '../../core/contracts/console.js';
import type { TaskRef } from '../../core/contracts/record.js';
import { hasCode } from '../../core/errors.js';
import { quote, suggest } from '../../core/suggest.js';
import type { Principal } from '../../core/task.js';
import * as is from '../../platform/options.js';
import type { Ability } from '../../report/console-api.js';
import { uiLinkTo } from '../../report/format.js';
import { HttpError } from '../common/serving.js';
import { type ConsoleOptions, offeredAgents, type ScopedUser } from './options.js';
import { notBegun } from './rights.js';

/** For each call of the page, what the user must be able to do, the fields that it takes and what it does. */
export type Calls<Api> = {
  [Name in keyof Api]: Api[Name] extends (input: infer Input) => infer Output
    ? {
        needs: Ability;
        fields: is.Shape<keyof Input>;
        run(access: ConsoleAccess, input: Input): Promise<Output>;
      }
    : never;
};

export interface OpenedTask {
  task: Task;
  found: FoundTask;
  isOpen: boolean;
  reader(): Promise<Reader>;
}

export const name = is.filledText;
/** Made by the page, so that a second click or a retry starts nothing new. */
export const nonce = z
  .string()
  .regex(/^\w{16,64}$/)
  .describe('16 to 64 letters and digits');
/** Short enough for proxies, which end a silent request after 30 s or more. */
export const longPoll = 20_000;

/** By the code of an error or a warning, whose own words name commands and settings. */
export const staffWords: Record<string, string | undefined> = {
  no_worker: 'No worker is running. Tasks stand still and take no decisions until one is back.',
  workers_busy: 'The workers are too busy to answer. Try again in a moment.',
  task_stalled: "This task is stuck, because the workers can't go on with it. Tell whoever runs them.",
  server_unreachable: "The server that runs the tasks can't be reached. Try again in a moment.",
  store_unavailable: "The database can't be reached. Try again in a moment.",
  task_ended: 'This task has ended, or is ending.',
  task_not_in_store: 'Nothing more is kept of this task.',
  unknown_halt: 'There is no such halt.',
  id_in_use: 'This form has started a task already. Open a new form to start another.',
  different_caller:
    'Your permissions have changed since this chat was last answered. Wait for its task, or begin a new chat.',
};

const directReaders = new WeakMap<Records, Reader>();

/** What one user may reach. Every call gets its task from here, so that none can bypass the scope. */
export class ConsoleAccess {
  readonly client: YnuoClient;
  readonly records: Records;
  readonly by: string;
  readonly scope: ScopedUser['scope'];
  readonly #uiUrl?: string;

  constructor(
    private readonly options: ConsoleOptions,
    readonly user: ScopedUser,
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
  async open(id: string): Promise<OpenedTask> {
    const found = await this.#find(id);
    if (!found || !(await this.#isInScope(found))) throw new HttpError(404, `There is no task ${quote(id)}.`);
    const reader = (): Promise<Reader> => this.records.of(found);
    return { task: this.client.task(id), found, isOpen: aboutTask(found).isOpen, reader };
  }

  async findRoot({ found, reader }: OpenedTask): ReturnType<ConsoleReads['findRoot']> {
    return (await reader())('findRoot', { ...found.ref, namespace: this.records.namespace }, this.signal);
  }

  async requireRoot(opened: OpenedTask): Promise<NonNullable<Awaited<ReturnType<ConsoleReads['findRoot']>>>> {
    const root = await this.findRoot(opened);
    if (!root)
      throw new HttpError(409, opened.isOpen ? notBegun : 'This task has ended, and nothing more is kept of it.');
    return root;
  }

  /** An open page follows a log all day, so Temporal is asked only about a task that the store lacks. */
  async openLog(taskId: string): Promise<{ read: Reader; ref: TaskRef }> {
    const { namespace, agent, principal } = this.storeScope;
    const read = await this.reader();
    const root = read.isDirect ? await read('findRoot', { namespace, taskId }) : null;
    if (root && (agent ?? root.agent) === root.agent && (principal ?? root.principal) === root.principal)
      return { read, ref: { taskId, key: root.own } };
    const { found, reader } = await this.open(taskId);
    return { read: await reader(), ref: found.ref };
  }

  /** It takes Temporal to tell that the workers use this store, so that is asked only once. */
  async reader(): Promise<Reader> {
    const { records } = this;
    const read = directReaders.get(records) ?? (await records.ofQueue(this.options.taskQueue ?? records.taskQueue));
    if (read.isDirect) directReaders.set(records, read);
    return read;
  }

  get storeScope(): ConsoleScope {
    return { ...this.scope, namespace: this.records.namespace };
  }

  get seesAll(): boolean {
    return this.scope.agent === undefined && this.scope.principal === undefined;
  }

  async #isInScope(found: FoundTask): Promise<boolean> {
    const { agent, principal } = this.scope;
    if (this.seesAll) return true;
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

  /** Nothing where any agent's name may be typed. */
  get agentNames(): string[] | undefined {
    return offeredAgents(this.options, this.user)?.map((agent) => agent.name);
  }

  /** A new task acts for the scope's principal, if there is one, so that the user can see it. */
  owner(name?: string): { agent?: string; principal: Principal; taskQueue?: string } {
    const names = this.agentNames;
    const agent = name ?? (names?.length === 1 ? names[0] : undefined);
    if (names && !names.includes(agent ?? ''))
      throw new HttpError(
        403,
        `This console doesn't offer the agent ${quote(agent ?? '')}.${suggest(agent ?? '', names)}`,
      );
    const principal = { ...this.user.principal, id: this.scope.principal ?? this.by };
    return { agent, principal, taskQueue: this.options.taskQueue };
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
