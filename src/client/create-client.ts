import { Client, type ClientOptions } from '@temporalio/client';
import type { AttachmentInput } from '../core/attachments.js';
import type { AuditEntry, CallTrace } from '../core/contracts/audit.js';
import type { SendRequest, SessionKey, SessionMessage, SessionSummary } from '../core/conversation.js';
import { YnuoError } from '../core/errors.js';
import type { Json } from '../core/json.js';
import type { AnyObject } from '../core/json-like.js';
import { defaultTaskQueue } from '../core/names.js';
import { isFilledText } from '../core/predicates.js';
import { describeValue } from '../core/suggest.js';
import type { OpenWait, TaskRequest } from '../core/task.js';
import type { EraseResult, UsageTotals } from '../core/tenants.js';
import type { Agent } from '../define/agents/agent.js';
import type { Parsed } from '../define/tools/tool.js';
import type { Schema } from '../platform/schemas/schema.js';
import { openConnection } from '../server/connection.js';
import { locateServer, uiUrlSetting } from '../server/locate.js';
import { type AuditOptions, readAudit } from './audit.js';
import { type RuleControls, ruleControls } from './controls.js';
import { loadConverters } from './converters.js';
import { erase } from './erase.js';
import { listTasks, type TaskFilter, type TaskSummary } from './list-tasks.js';
import { listMessages, listSessions } from './messages.js';
import { checkMethodOptions, checkRequestOptions } from './options.js';
import { OwnStore } from './own-store.js';
import { connectionField, Records } from './records.js';
import { sendMessage } from './send.js';
import { startTask } from './start.js';
import type { Task } from './task.js';
import { TaskHandle } from './task-handle.js';
import type { TypedInputs, TypedRequest } from './typed-request.js';
import { type PointInTime, periodOf } from './usage.js';
import { listWaits } from './waiting.js';

export interface CreateClientOptions {
  /** A Temporal client of your own, which stays yours to close. */
  client?: Client;
  /** Default: `TEMPORAL_ADDRESS`, else the embedded server. */
  address?: string;
  /** Default: `TEMPORAL_NAMESPACE`, else `default`. */
  namespace?: string;
  /** The workers' data folder, with the store and the embedded server. Default: `YNUO_HOME`, else `.ynuo`. */
  home?: string;
  /** The workers' store in Postgres. With false, only `home` is looked at. Default: `YNUO_DATABASE_URL`. */
  databaseUrl?: string | false;
  /** Default: `ynuo`. */
  taskQueue?: string;
  /** For payload codecs. Workers need the same. */
  dataConverter?: ClientOptions['dataConverter'];
}

export interface StartOptions<Output extends Schema = Schema>
  extends Omit<TaskRequest, 'agent' | 'rerun' | 'attachments'> {
  attachments?: AttachmentInput[];
  /** A name, or the agent itself, which then types `inputs`, `context` and the result. */
  agent?: string | Agent<Output>;
  /** Starting an ID again with the same request gives the same task. Default: a new one. */
  id?: string;
  taskQueue?: string;
}

export interface SessionOptions<Output extends Schema = Schema> extends Omit<SessionKey, 'agent'> {
  /** A name, or the agent itself. */
  agent?: string | Agent<Output>;
  taskQueue?: string;
}

export interface SendOptions<Output extends Schema = Schema>
  extends SessionOptions<Output>,
    Omit<SendRequest, 'agent' | 'attachments'> {
  attachments?: AttachmentInput[];
}

export interface ListOptions extends Omit<TaskFilter, 'agent'> {
  /** A name, or the agent itself. */
  agent?: string | Pick<Agent, 'name'>;
}

export interface UsageOptions extends Pick<ListOptions, 'principal' | 'agent' | 'taskQueue'> {
  /** Counts the tasks that started at this moment or later, and before `until`. */
  since?: PointInTime;
  until?: PointInTime;
}

export interface YnuoClient extends RuleControls {
  start<
    Output extends Schema = Schema,
    Input extends Schema = Schema,
    Context = unknown,
    GivenInputs = AnyObject,
    GivenContext = AnyObject,
  >(
    options: TypedRequest<StartOptions, Output, Context, GivenContext> & TypedInputs<Input, GivenInputs>,
  ): Promise<Task<Parsed<Output>>>;
  /** Gives a user's message to the session's open task, or else starts a task with it. */
  send<Output extends Schema = Schema, Context = unknown, GivenContext = AnyObject>(
    options: TypedRequest<SendOptions, Output, Context, GivenContext>,
  ): Promise<Task<Parsed<Output>>>;
  /** What was said in a session, oldest first. With `context`, a session without a principal must belong to that. */
  messages(options: SessionOptions & Pick<SendRequest, 'context'>): Promise<SessionMessage[]>;
  /** A principal's sessions, the latest first. Without a principal, those of `context`. `limit` is 100 by default. */
  sessions(
    options?: Omit<SessionOptions, 'session'> & Pick<SendRequest, 'context'> & { limit?: number },
  ): Promise<SessionSummary[]>;
  task<Output = Json>(id: string): Task<Output>;
  /** Tasks that have not been pruned, without the sub-agents' own. Open ones come first, then the latest. */
  list(options?: ListOptions): AsyncIterable<TaskSummary>;
  /** Attempts, refusals, verdicts, commands and halts, oldest first, for as long as the store keeps them. */
  audit(options?: AuditOptions): AsyncIterable<AuditEntry>;
  /** From one call to its request, its values' sources, its approvers, and the version, instructions and model behind it. */
  traceCall(requestId: string, options?: { taskQueue?: string }): Promise<CallTrace>;
  /** What tasks have spent, pruned ones too. A sub-agent's calls count for its root task, and for that task's agent. */
  usage(options?: UsageOptions): Promise<UsageTotals>;
  /** Removes all that the store and Temporal hold about the principal with this ID. Refuses while they have open tasks. */
  erase(options: { principal: string; taskQueue?: string }): Promise<EraseResult>;
  /** Every open request to a person, also those of sub-agents. `agent` is the root task's, and `principal` an ID. */
  waiting(options?: {
    agent?: string | Pick<Agent, 'name'>;
    principal?: string;
    taskQueue?: string;
  }): AsyncIterable<OpenWait>;
  close(): Promise<void>;
}

export async function createClient(options: CreateClientOptions = {}): Promise<YnuoClient> {
  checkMethodOptions('createClient', options);
  const { client, close, uiUrl } = options.client
    ? { client: options.client, close: async () => {}, uiUrl: uiUrlSetting() }
    : await connect(options);
  const records = new Records(client, options.taskQueue ?? defaultTaskQueue, new OwnStore(options));
  return { ...clientOn(records, uiUrl), close: () => records.store.close().finally(close) };
}

export function clientOn(records: Records, uiUrl?: string): YnuoClient {
  const client = records.temporal;
  return {
    ...connectionField({ records, uiUrl }),
    ...ruleControls(records),
    async start(given) {
      checkRequestOptions('start', given);
      const { agent, id, taskQueue = records.taskQueue, ...request } = (given ?? {}) as StartOptions;
      const started = await startTask(records, { ...request, agent: nameOf(agent) }, { id, taskQueue });
      return new TaskHandle(records, started.id, typesOutput(agent), started.confirm);
    },
    async send(given) {
      checkRequestOptions('send', given ?? {});
      const { agent, taskQueue = records.taskQueue, ...message } = given as SendOptions;
      const taskId = await sendMessage(client, taskQueue, { ...message, agent: nameOf(agent) });
      return new TaskHandle(records, taskId, typesOutput(agent));
    },
    async messages(given) {
      checkRequestOptions('messages', given ?? {});
      const { agent, taskQueue = records.taskQueue, ...session } = given;
      return listMessages(records, taskQueue, { ...session, agent: nameOf(agent) });
    },
    async sessions(given = {}) {
      checkRequestOptions('sessions', given);
      const { agent, taskQueue = records.taskQueue, limit = 100, ...owner } = given;
      return listSessions(records, taskQueue, { ...owner, agent: nameOf(agent), limit });
    },
    task(id, none?: unknown) {
      checkMethodOptions('task', none);
      if (!isFilledText(id))
        throw new YnuoError('invalid_options', `task takes a task's ID, not ${describeValue(id)}.`);
      return new TaskHandle(records, id);
    },
    async *list(filter = {}) {
      checkMethodOptions('list', filter);
      yield* listTasks(records, { ...filter, agent: nameOf(filter.agent) });
    },
    async *audit(filter = {}) {
      checkMethodOptions('audit', filter);
      const read = await records.ofQueue(filter.taskQueue ?? records.taskQueue);
      yield* readAudit(read, { ...filter, agent: nameOf(filter.agent) });
    },
    async traceCall(requestId, given = {}) {
      checkMethodOptions('traceCall', given);
      if (!isFilledText(requestId))
        throw new YnuoError('invalid_options', `traceCall takes a request ID, not ${describeValue(requestId)}.`);
      return (await records.ofQueue(given.taskQueue ?? records.taskQueue))('traceCall', { requestId });
    },
    async usage(given = {}) {
      checkMethodOptions('usage', given);
      const { principal, agent, taskQueue = records.taskQueue } = given;
      const read = await records.ofQueue(taskQueue);
      return read('readUsage', { principal, agent: nameOf(agent), ...periodOf(given) });
    },
    async erase(given) {
      checkMethodOptions('erase', given);
      const { principal, taskQueue = records.taskQueue } = given;
      return erase(client, { principal, taskQueue });
    },
    async *waiting(filter = {}) {
      checkMethodOptions('waiting', filter);
      yield* listWaits(records, { ...filter, agent: nameOf(filter.agent) });
    },
    close: () => records.store.close(),
  };
}

function nameOf(agent: string | Pick<Agent, 'name'> | undefined): string | undefined {
  return typeof agent === 'object' ? agent?.name : agent;
}

/** A plain JSON Schema gives no type. */
function typesOutput(agent: string | Agent | undefined): boolean {
  return typeof agent === 'object' && '~standard' in Object(agent?.output);
}

async function connect({
  address,
  namespace,
  home,
  dataConverter: given,
}: CreateClientOptions): Promise<{ client: Client; close(): Promise<void>; uiUrl?: string }> {
  const dataConverter = await loadConverters(given);
  const server = await locateServer({ address, namespace, home, start: true });
  const connection = openConnection(server.connection);
  const close = (): Promise<void> => connection.close().finally(() => server.release());
  return { client: new Client({ connection, namespace: server.namespace, dataConverter }), close, uiUrl: server.uiUrl };
}
