// Gauges of what is stuck. They describe the store and not the worker, so all its workers report the same numbers.
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { type MetricMeter, type MetricTags, optionalTsToMs } from '@temporalio/common';
import { Runtime as TemporalRuntime } from '@temporalio/worker';
import { stalledAttempt } from '../client/temporal/outages.js';
import { toMilliseconds } from '../core/durations.js';
import { messageOf } from '../core/errors.js';
import type { EventType, TaskEvent } from '../core/events.js';
import type { TaskState } from '../core/task.js';
import { TaskFold } from '../core/task-fold.js';
import type { Agent } from '../define/agents/agent.js';
import type { Tool } from '../define/tools/tool.js';
import { listHalts } from '../platform/store/effects/halts.js';
import {
  type CapTerms,
  findUnsettledWrites,
  readHighestUse,
  selectUnendedTasks,
  type UnendedTask,
} from '../platform/store/fleet/gauges.js';
import type { Store } from '../platform/store/store.js';
import { isNotFound, pendingState } from '../runtime/current-run.js';
import type { Runtime } from '../runtime/task-context.js';
import { startCounters } from '../runtime/telemetry.js';

const descriptions = {
  ynuo_open_tasks: 'Tasks that are open',
  ynuo_oldest_wait_seconds: 'Age of the oldest wait of an open task',
  ynuo_unknown_writes: 'Writes whose outcome is still unknown',
  ynuo_failed_undos: 'Writes whose undo failed, and that nobody has settled',
  ynuo_cap_use_ratio: 'The highest share of a cap that is used',
  ynuo_halts: 'Halts in force',
  ynuo_gauges_timestamp_seconds: 'When this worker last read the gauges from the store',
};

type Name = keyof typeof descriptions;
type Sample = [name: Name, labels: MetricTags, value: number];

const openStates: TaskState[] = [
  ...(['created', 'planning', 'executing', 'finalizing'] as const),
  ...(['waiting_input', 'paused', 'rolling_back'] as const),
];
const waitKinds = ['approval', 'plan', 'question', 'unknown_outcome', 'paused', 'halted', 'key_in_doubt', 'worker'];
/** After a slow read the pause is longer, so that gauges take at most a twentieth of the time. */
const pause = { least: 5_000, perReadTime: 20, most: 60_000 };

/** By store and namespace. The workers of a process share their series, so the first of them reads for all. */
const reporters = new Map<string, Set<Runtime>>();

/** Reports until the returned function is called. It does nothing in a process that exports no metrics. */
export function reportGauges(
  runtime: Runtime,
  client: () => Client,
  place: { namespace: string; taskQueue: string },
): () => Promise<void> {
  if (!TemporalRuntime.defaultOptions.telemetryOptions?.metrics) return async () => {};
  const { namespace } = place;
  const { store } = runtime;
  const { metricMeter, logger } = TemporalRuntime.instance();
  startCounters(metricMeter.withTags(place), runtime.agents);
  const gauges = new Gauges(metricMeter.withTags({ namespace, store: store.id }));
  const tasks = new OpenTasks(store, namespace);
  const key = `${store.id}:${namespace}`;
  const peers = reporters.get(key) ?? new Set<Runtime>();
  reporters.set(key, peers.add(runtime));
  const isFirst = (): boolean => [...peers][0] === runtime;
  const stopping = new AbortController();

  const keepReporting = async (): Promise<void> => {
    for (let delay = 0, hasFailed = false; ; ) {
      await sleep(delay, undefined, { signal: stopping.signal, ref: false });
      delay = pause.least;
      if (!isFirst()) continue;
      try {
        await tasks.askTemporal(client());
        const startedAt = performance.now();
        const samples = await readSamples(runtime, [...peers], tasks, namespace);
        if (isFirst()) gauges.show(samples);
        delay = Math.min(Math.max(pause.perReadTime * (performance.now() - startedAt), pause.least), pause.most);
        hasFailed = false;
      } catch (error) {
        if (!hasFailed && isFirst()) logger.warn(`The gauges keep their last values for now: ${messageOf(error)}`);
        hasFailed = true;
      }
    }
  };
  // Until the first read it is 0, so that a worker which never manages one is noticed.
  if (isFirst()) gauges.show([['ynuo_gauges_timestamp_seconds', {}, 0]]);
  void keepReporting().catch(() => {});
  return async () => {
    stopping.abort();
    if (isFirst()) gauges.show([]);
    peers.delete(runtime);
  };
}

/** Every label is a name from a config or a word from a short list. */
async function readSamples(
  { store }: Runtime,
  peers: Runtime[],
  tasks: OpenTasks,
  namespace: string,
): Promise<Sample[]> {
  const agents = peers.flatMap((peer) => [...peer.agents.values()]);
  const tools = agents.flatMap((agent) => [...agent.tools.values()]);
  const samples: Sample[] = [];
  for (const { definition } of agents) {
    const agent = definition.name;
    for (const state of openStates) samples.push(['ynuo_open_tasks', { agent, state }, 0]);
    for (const kind of waitKinds) samples.push(['ynuo_oldest_wait_seconds', { agent, kind }, 0]);
  }
  for (const { name: tool } of tools.filter(({ effect }) => effect !== 'read'))
    samples.push(['ynuo_unknown_writes', { tool }, 0], ['ynuo_failed_undos', { tool }, 0]);

  const openRoots = new Set<string>();
  for (const { key, root, agent, state, waits } of await tasks.read()) {
    for (const { kind, age } of waits) samples.push(['ynuo_oldest_wait_seconds', { agent, kind }, age / 1_000]);
    if (key !== root) continue;
    openRoots.add(root);
    if (openStates.includes(state)) samples.push(['ynuo_open_tasks', { agent, state }, 1]);
  }
  const { unknown, undoFailed } = await findUnsettledWrites(store, namespace, (root) => openRoots.has(root));
  for (const { tool } of unknown) samples.push(['ynuo_unknown_writes', { tool }, 1]);
  for (const { tool } of undoFailed) samples.push(['ynuo_failed_undos', { tool }, 1]);

  for (const cap of listCaps([...tools, ...agents.map(({ definition }) => definition)]))
    samples.push(['ynuo_cap_use_ratio', { cap: cap.name }, cap.max && (await readHighestUse(store.db, cap)) / cap.max]);
  samples.push(['ynuo_halts', {}, (await listHalts(store.db)).length]);
  samples.push(['ynuo_gauges_timestamp_seconds', {}, Date.now() / 1_000]);
  return samples;
}

/** By today's config, because the store has the terms of each sum's last claim. */
function listCaps(owners: (Pick<Tool, 'caps'> | Pick<Agent, 'caps'>)[]): CapTerms[] {
  const terms = new Map<string, CapTerms>();
  for (const cap of owners.flatMap(({ caps = [] }) => [...caps])) {
    const max = 'max' in cap ? cap.max : (cap.maxCost ?? cap.maxTokens ?? 0);
    terms.set(cap.name, { name: cap.name, max, per: cap.per ? toMilliseconds(cap.per) : undefined });
  }
  return [...terms.values()];
}

class Gauges {
  private readonly series = new Map<string, Sample>();

  constructor(private readonly meter: MetricMeter) {}

  /** Temporal can't remove a series, so one that has no sample any more goes to 0. */
  show(samples: Sample[]): void {
    for (const sample of this.series.values()) sample[2] = 0;
    for (const [name, labels, value] of samples) {
      const id = JSON.stringify([name, labels]);
      const before = this.series.get(id)?.[2] ?? 0;
      const combined = name === 'ynuo_oldest_wait_seconds' ? Math.max(before, value) : before + value;
      this.series.set(id, [name, labels, combined]);
    }
    for (const [name, labels, value] of this.series.values())
      this.meter.createGauge(name, 'float', undefined, descriptions[name]).set(value, labels);
  }
}

// Keeps up with the open tasks of a store, for the gauges. A task that has logged nothing new costs one row of a query.

interface OpenTask extends UnendedTask {
  state: TaskState;
  /** Each with its age in milliseconds. */
  waits: { kind: string; age: number }[];
}

interface Tracked extends UnendedTask {
  fold: TaskFold;
  /** When each request was opened, by its ID, and when the present `state` and `blocked` began. */
  since: Map<string, number>;
  /** The rest is what Temporal said at this time. */
  askedAt: number;
  isStopped?: boolean;
  needsWorkerSince?: number;
}

const types: EventType[] = ['state', 'reset', 'blocked', 'waiting', 'wait_relayed', 'wait_closed'];
const askedAtOnce = 25;
const requestTimeout = 3_000;
/** Temporal's statuses of a workflow that is running, and that has continued as new. */
const openStatuses: unknown[] = [1, 6];

export class OpenTasks {
  private tasks = new Map<string, Tracked>();

  constructor(
    private readonly store: Store,
    private readonly namespace: string,
  ) {}

  async read(): Promise<OpenTask[]> {
    const tasks = new Map<string, Tracked>();
    for (let after: string | undefined = ''; after !== undefined; await nextTurn()) {
      const page: UnendedTask[] = await selectUnendedTasks(this.store.db, this.namespace, after).execute();
      for (const row of page) tasks.set(row.key, await this.catchUp(row));
      after = page.at(-1)?.key;
    }
    this.tasks = tasks;
    return this.running().map((task) => ({ ...task, state: task.fold.state, waits: listWaits(task) }));
  }

  /** The store can't know that a task was terminated, or that no worker takes it on. A few are asked about in turn. */
  async askTemporal(client: Client): Promise<void> {
    const due = this.running().sort((a, b) => a.askedAt - b.askedAt);
    await client.withDeadline(Date.now() + requestTimeout, () =>
      Promise.allSettled(due.slice(0, askedAtOnce).map((task) => this.ask(client, task))),
    );
  }

  private running(): Tracked[] {
    return [...this.tasks.values()].filter(({ isStopped }) => !isStopped);
  }

  private async catchUp(row: UnendedTask): Promise<Tracked> {
    const { key, root, taskId, position } = row;
    const known = this.tasks.get(key);
    if (known?.position === position) return known;
    const task = known ?? { ...row, fold: new TaskFold(taskId), since: new Map(), askedAt: 0 };
    for await (const event of this.store.events.all(root, { after: known?.position ?? 0, taskId, types })) {
      // Later ones are left to the next read, which starts from this position.
      if (event.position <= (position ?? 0)) addEvent(task, event);
    }
    return Object.assign(task, { position, needsWorkerSince: undefined });
  }

  private async ask(client: Client, task: Tracked): Promise<void> {
    const now = Date.now();
    task.askedAt = now;
    const request = { namespace: this.namespace, execution: { workflowId: task.taskId } };
    const run = await client.workflowService.describeWorkflowExecution(request).catch((error) => {
      if (!isNotFound(error)) throw error;
    });
    task.isStopped = !openStatuses.includes(run?.workflowExecutionInfo?.status);
    if (!run) return;
    const { pendingWorkflowTask: pending, pendingActivities } = run;
    const untaken = [pending, ...pendingActivities].filter((work) => work?.state === pendingState.scheduled);
    const times = untaken.map((work) => optionalTsToMs(work?.scheduledTime) ?? now);
    // Each attempt has a time of its own.
    if ((pending?.attempt ?? 1) >= stalledAttempt) times.push(task.needsWorkerSince ?? now);
    task.needsWorkerSince = times.length > 0 ? Math.min(now, ...times) : undefined;
  }
}

function addEvent(task: Tracked, event: TaskEvent): void {
  const { fold, since } = task;
  const at = Date.parse(event.at);
  fold.add(event);
  if (event.type === 'reset') task.isStopped = false;
  if (event.type === 'state' || event.type === 'reset') since.set('state', at);
  else if (event.type === 'blocked' && event.data.reason) since.set('blocked', since.get('blocked') ?? at);
  else if (event.type === 'blocked') since.delete('blocked');
  else if (event.type === 'wait_closed') since.delete(event.data.id);
  else if (event.type === 'waiting' || event.type === 'wait_relayed') since.set(event.data.id, at);
}

function listWaits({ fold, since, askedAt, needsWorkerSince }: Tracked): OpenTask['waits'] {
  const now = Date.now();
  const ageOf = (subject: string): number => Math.max(now - (since.get(subject) ?? now), 0);
  const { state, waitingFor, warning } = fold.status();
  const waits: OpenTask['waits'] = waitingFor.map(({ id, kind }) => ({ kind, age: ageOf(id) }));
  if (state === 'paused') waits.push({ kind: 'paused', age: ageOf('state') });
  if (warning) waits.push({ kind: warning.code, age: ageOf('blocked') });
  // A worker may have come since Temporal was asked.
  if (needsWorkerSince) waits.push({ kind: 'worker', age: askedAt - needsWorkerSince });
  return waits;
}
