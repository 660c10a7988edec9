// Gauges of what is stuck. They describe the store and not the worker, so all its workers report the same numbers.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { MetricMeter, MetricTags } from '@temporalio/common';
import { Runtime as TemporalRuntime } from '@temporalio/worker';
import { toMilliseconds } from '../core/durations.js';
import { messageOf } from '../core/errors.js';
import type { TaskState } from '../core/task.js';
import type { Agent } from '../define/agents/agent.js';
import type { Tool } from '../define/tools/tool.js';
import { type CapTerms, findUnsettledWrites, readHighestUse } from '../platform/store/gauges.js';
import { listHalts } from '../platform/store/halts.js';
import type { Runtime } from '../runtime/task-context.js';
import { startCounters } from '../runtime/telemetry.js';
import { OpenTasks } from './open-tasks.js';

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
