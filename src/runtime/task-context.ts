import { asyncLocalStorage } from '@temporalio/activity';
import { type ForStep, type LogEntry, resultKey, type Scope, type Value } from '../core/contracts/common.js';
import { YnuoError } from '../core/errors.js';
import type { DecisionRole, Spending } from '../core/events.js';
import type { Json } from '../core/json.js';
import { dependenciesOf } from '../core/plans/references.js';
import { describeValue } from '../core/suggest.js';
import type { Agent } from '../define/agents/agent.js';
import type { LoadedAgent } from '../define/agents/load-agent.js';
import type { Tool } from '../define/tools/tool.js';
import { describedFor, isPermitted } from '../define/tools/tool-policy.js';
import { digest } from '../platform/digest.js';
import { type Bindings, inRound, resolveReferences } from '../platform/expressions/resolve.js';
import { createRedactor, type Redactor } from '../platform/redaction/redactor.js';
import type { StoredMessage } from '../platform/store/sessions/messages.js';
import type { Store } from '../platform/store/store.js';
import type { TaskRecord } from '../platform/store/tasks/tasks.js';
import type { StoredAttachment } from '../platform/store/values/files.js';
import { callUserSync } from '../platform/user-code.js';
import { type AnswerListener, AnswerText } from './answer-text.js';
import { type ActivityHolder, noteEntry } from './current-run.js';
import type { Rehearsal } from './rehearsal.js';
import { emitTelemetry } from './telemetry.js';

/** What every activity of a worker is given. */
export interface Runtime {
  store: Store;
  agents: Map<string, LoadedAgent>;
  /** Where resources' workflows run. Default: the queue of the task that first needs one. */
  resourceQueue?: string;
  lease?: ActivityHolder;
  /** For the activities of the tasks that begin on this worker, where it is not the default. */
  heartbeatTimeout?: number;
  /** How many activities the worker runs at once, where that is known. */
  activitySlots?: number;
  /** Every task here is one. */
  rehearsal?: Rehearsal;
  /** Whether the worker has been told to stop. */
  isDraining?(): boolean;
  /** Receives a task's final answer as the model writes it. With `restart`, discard the text received so far. */
  onAnswerText?: AnswerListener;
}

/** Thrown where this worker lacks what another may have, as in a rolling deploy, so that the activity is retried. */
export class NotOnThisWorker extends YnuoError {}

/** One task as an activity sees it: its record, its agent, and its part of the store. */
export class TaskContext {
  readonly store: Store;
  readonly redactor: Redactor;
  readonly answerText: AnswerText;
  /** What the user has written since the root task began, masked. It is empty until `loadMessages`. */
  messages: string[] = [];
  /** Those that came with messages in mid-task are missing until `loadMessages` or `loadAttachments`. */
  attachments: StoredAttachment[];
  /** Empty until then too. */
  private stored: StoredMessage[] = [];
  /** This activity's model calls whose usage is not yet in the log. The next logged decision takes them. */
  readonly unloggedCalls: (Spending & { key: string; role: DecisionRole; stepId?: string })[] = [];

  constructor(
    readonly runtime: Runtime,
    readonly record: TaskRecord,
    readonly agent: LoadedAgent,
    /** Fires when the activity is cancelled. */
    readonly signal: AbortSignal = new AbortController().signal,
  ) {
    this.store = runtime.store;
    this.attachments = record.attachments ?? [];
    this.redactor = createRedactor(runtime.store, record.vault ?? record.root, agent.definition.redact);
    this.answerText = new AnswerText(runtime.store, record, (update) => runtime.onAnswerText?.(update));
  }

  async loadMessages(): Promise<void> {
    const messages = await this.store.messages.ofTask(this.record.root, { numbered: true });
    this.messages = messages.map(({ text, attachments }) =>
      attachments ? `${text} (Attached: ${attachments.map(({ id }) => id).join(', ')})` : text,
    );
    this.attachments = attachmentsOf(this.record, messages);
  }

  /** Also finds the files that came with an answer to an agent without a model. */
  async loadAttachments(): Promise<void> {
    this.stored = await this.store.messages.ofTask(this.record.root);
    this.attachments = attachmentsOf(this.record, this.stored);
  }

  get isDryRun(): boolean {
    return this.record.dryRun !== undefined;
  }

  get rehearsal(): Rehearsal | undefined {
    return this.runtime.rehearsal ?? (this.isDryRun ? {} : undefined);
  }

  /** Where other tasks of its session or family are found, and what it was once told of its memory. */
  get past(): Store {
    return this.rehearsal?.playback?.source ?? this.store;
  }

  /** The time for prompts and caps. */
  now(): number {
    return this.rehearsal?.playback?.now() ?? Date.now();
  }

  /** The workflow's run that has asked for this activity. */
  get runId(): string {
    return asyncLocalStorage.getStore()?.info.workflowExecution?.runId ?? '';
  }

  /** Where strangers' text lies before every model of the task. It needs `loadAttachments`. */
  get strangersInConversation(): string[] {
    const sources = {
      'the request': this.record.untrusted,
      'a message': this.stored.some(({ untrusted }) => untrusted),
      'an attachment': this.attachments.some(({ untrusted }) => untrusted),
      'the session': this.record.sessionUntrusted,
    };
    return Object.entries(sources).flatMap(([source, isThere]) => (isThere ? [source] : []));
  }

  /** Its principal has typed into it, and is not to get at masked values that way. It needs `loadAttachments`. */
  get hasUsersWords(): boolean {
    return this.record.fromUser === true || this.stored.some(({ fromUser }) => fromUser);
  }

  async rootRecord(): Promise<TaskRecord> {
    return (this.record.path && (await this.store.tasks.get(this.record.root))) || this.record;
  }

  /** From the root task down to the one that gave this one its order. */
  async controllers(): Promise<TaskRecord[]> {
    const { root, path } = this.record;
    // Each order adds its step and its number to the path.
    const orders = path.match(/[^/]+\/\d+\//g) ?? [];
    const keys = orders.map((_, depth) => (depth === 0 ? root : digest(root, orders.slice(0, depth).join(''))));
    return (await Promise.all(keys.map((key) => this.store.tasks.get(key)))).filter((record) => record !== undefined);
  }

  get approvesPlans(): boolean {
    return this.record.approvePlan ?? this.agent.definition.approvePlan ?? false;
  }

  mayUse(tool: Tool): boolean {
    return isPermitted(tool, this.record.principal) && (this.record.order?.tools?.includes(tool.name) ?? true);
  }

  /** The tools that a model may be told of. */
  offeredTools(dropped: string[] = []): Tool[] {
    return this.agent.offered
      .filter((tool) => this.mayUse(tool) && !dropped.includes(tool.name))
      .map((tool) => describedFor(tool, this.record.context));
  }

  save(value: unknown): Promise<Value> {
    return this.store.artifacts.save(this.record.root, value);
  }

  load(value: Value): Promise<Json> {
    return this.store.artifacts.load(value);
  }

  /** A skipped or failed step has no result, and yields null. */
  async result(scope: Scope, stepId: string, item?: number): Promise<Json> {
    const value = await this.findValue(scope, resultKey(stepId, item));
    return value ? this.load(value) : null;
  }

  async findValue(scope: Scope, key: string): Promise<Value | undefined> {
    let value = scope.values[key];
    for (const ref of scope.archives ?? []) value ??= (await this.store.artifacts.get<Scope['values']>(ref))[key];
    return value;
  }

  /** What references to the inputs and to these steps resolve against. */
  async bindings(scope: Scope, stepIds: string[]): Promise<Bindings> {
    const steps = new Map<string, Json>();
    for (const id of stepIds) steps.set(id, await this.result(scope, id));
    const task = { startedAt: new Date(this.record.startedAt).toISOString() };
    const reveal = (await this.redactor.entries()).size > 0 ? await this.redactor.revealer() : undefined;
    return { steps, inputs: this.record.inputs, task, reveal };
  }

  /** What a step's references resolve against: the results that it requires, and its item. */
  async stepBindings({ step, item, scope }: Omit<ForStep, 'task'>, others: string[] = []): Promise<Bindings> {
    const bindings = inRound(step, await this.bindings(scope, [...new Set([...dependenciesOf(step), ...others])]));
    const { forEach } = step;
    if (item === undefined || forEach === undefined) return bindings;
    const index = item - (scope.firstItem ?? 0);
    if (Array.isArray(forEach))
      return { ...bindings, index, item: resolveReferences((forEach[index] ?? null) as Json, bindings) };
    return { ...bindings, index, item: (resolveReferences(forEach, bindings) as Json[])[index] ?? null };
  }

  /** Masks the entries and logs each once. */
  async log(...entries: LogEntry[]): Promise<void> {
    const masked = await Promise.all(
      entries.map(async (entry) => {
        const { message, data } = entry;
        return { ...entry, ...(await this.redactor.mask({ message, data })) } as LogEntry;
      }),
    );
    const added = await this.store.events.append(this.record, masked);
    for (const { key } of masked.slice(-1)) noteEntry(this.store, this.record.path, key);
    // Only new entries are emitted. Those that an earlier activity already logged are at the front.
    for (const entry of masked.slice(masked.length - added)) emitTelemetry(this.record, entry);
  }
}

export function attachmentsOf(record: TaskRecord, messages: StoredMessage[]): StoredAttachment[] {
  const all = [record, ...messages].flatMap(({ attachments = [] }) => attachments);
  return [...new Map(all.map((attachment) => [attachment.id, attachment])).values()];
}

export async function loadTaskContext(runtime: Runtime, key: string, signal?: AbortSignal): Promise<TaskContext> {
  const record = await runtime.store.tasks.get(key);
  if (!record) {
    throw new NotOnThisWorker(
      'task_not_in_store',
      "This worker's store lacks the task. All workers of a queue need the same YNUO_DATABASE_URL or YNUO_HOME.",
    );
  }
  const agent = runtime.agents.get(record.agent);
  if (!agent)
    throw new NotOnThisWorker('unknown_agent', `This worker lacks the agent "${record.agent}". Add it to the config.`);
  return new TaskContext(runtime, record, record.order?.tools ? asTemporarySubAgent(agent) : agent, signal);
}

/** A temporary sub-agent has its parent's instructions and models, and nothing that belongs to the parent's own task. */
export function asTemporarySubAgent(agent: LoadedAgent): LoadedAgent {
  const { input, output, observer, team, memory, approvePlan, onWaiting, onEnd, policy, caps, ...definition } =
    agent.definition;
  return { ...agent, definition };
}

/** An agent's instructions for this task's context. A sub-agent's task has its controller's context. */
export function instructionsFor(task: TaskContext, agent: Agent = task.agent.definition): string | undefined {
  const { instructions, name } = agent;
  if (typeof instructions !== 'function') return instructions;
  return callUserSync(`the "instructions" function of the agent "${name}"`, () => instructions(task.record.context), {
    code: 'invalid_agent',
    check(value) {
      if (typeof value !== 'string') throw new Error(`It returned ${describeValue(value)}, and must return a text.`);
    },
  });
}
