import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client } from '@temporalio/client';
import type { DataConverter } from '@temporalio/common';
import { NativeConnection } from '@temporalio/worker';
import { createClient, type YnuoClient } from '../client/index.js';
import { inParallel } from '../client/temporal/in-parallel.js';
import { YnuoError } from '../core/errors.js';
import { quote } from '../core/suggest.js';
import type { Agent } from '../define/agents/agent.js';
import type { Rehearsal } from '../runtime/rehearsal.js';
import { openConnection } from '../server/connection.js';
import { locateServer } from '../server/locate.js';
import { startQuietWorkers, type WorkerGroup } from '../workers/worker-group.js';
import type { Case } from './case-schema.js';
import { EmbeddingCache, RecordingProxy, ReplayProxy } from './model-proxy.js';
import type { Exchange, Recording } from './recording.js';
import { type Report, type RunReport, reportOf } from './report.js';
import { type RunOptions, runCase } from './run-case.js';

export interface Evaluation extends RunOptions {
  runs: number;
  parallel: number;
  /** Has every case, with enough runs. */
  replay?: Recording;
  /** A case is added to `recording` as its last run ends, so that an evaluation cut short keeps what it paid for. */
  record?: { recording: Recording; save(): void };
  onRun(name: string, run: RunReport): void;
}

/** Runs every case. Throws where the evaluation itself is unsound, as with a replay that has no reply. */
export async function evaluate(cases: Case[], evaluation: Evaluation): Promise<Report> {
  const { runs, parallel, replay, record, onRun } = evaluation;
  const vectors = new EmbeddingCache(replay?.vectors);
  const recorded = new Map(replay?.cases.map((each) => [each.name, each]));
  const failure = new AbortController();
  const signal = AbortSignal.any([evaluation.signal, failure.signal]);
  const modelsUsed = new Set<string>();
  const misses = new Map<string, string>();
  const states = cases.map((testCase) => ({
    testCase,
    left: runs,
    reports: [] as RunReport[],
    exchangesByRun: [] as Exchange[][],
  }));

  async function runOnce(state: (typeof states)[number], run: number): Promise<void> {
    const { name } = state.testCase;
    const own = recorded.get(name);
    const proxy = own ? new ReplayProxy(own, run, vectors) : new RecordingProxy(vectors);
    const { report, exchanges } = await runCase(state.testCase, proxy, { ...evaluation, signal });
    signal.throwIfAborted();
    for (const model of proxy.modelsUsed) modelsUsed.add(model);
    if (proxy instanceof ReplayProxy && proxy.miss && !misses.has(name)) {
      misses.set(name, `${quote(name)}, run ${run + 1}: the recording has ${proxy.miss}`);
    }
    if (!replay && modelsUsed.size === 0 && proxy.outage()) {
      throw new YnuoError(
        'no_model',
        `No model has answered, so there is nothing to measure. ${report.problems.at(-1)}`,
      );
    }
    state.reports[run] = report;
    state.exchangesByRun[run] = exchanges;
    state.left -= 1;
    if (record && proxy instanceof RecordingProxy && state.left === 0) {
      const { recording } = record;
      const made = { name, recordedAt: new Date().toISOString(), models: proxy.models, runs: state.exchangesByRun };
      const at = recording.cases.findIndex((each) => each.name === name);
      recording.cases[at < 0 ? recording.cases.length : at] = made;
      Object.assign(recording.vectors, vectors.stored);
      record.save();
    }
    onRun(name, report);
  }

  const queue = states.flatMap((state) => Array.from({ length: runs }, (_, run) => ({ state, run })));
  await inParallel(queue, parallel, async ({ state, run }) => {
    if (!signal.aborted) await runOnce(state, run).catch((error) => failure.abort(error));
  });
  signal.throwIfAborted();
  if (misses.size > 0) {
    const cause = 'A prompt, a tool or its result has changed since the recording. Record these cases again:';
    throw new YnuoError('replay_miss', [cause, ...misses.values()].join('\n'));
  }
  const recordedAt = cases.flatMap(({ name }) => recorded.get(name)?.recordedAt ?? []).sort()[0];
  const source = replay ? 'replayed' : modelsUsed.size > 0 ? 'live' : 'none';
  return reportOf(
    { source, names: [...modelsUsed].sort(), recordedAt },
    states.map(({ testCase, reports }) => ({ name: testCase.name, runs: reports })),
  );
}

/** What all runs of an evaluation share. */
export interface Sandbox {
  folder: string;
  /** A client of the store in `home`. */
  connect(taskQueue: string, home: string): Promise<YnuoClient>;
  /** Starts a worker whose store is a file in `home`, whatever database the environment names. */
  startWorker(agents: Agent[], taskQueue: string, home: string, rehearsal: Rehearsal): Promise<WorkerGroup>;
}

/** Works in a temporary folder, on `TEMPORAL_ADDRESS` or else on an embedded server of that folder. */
export async function inSandbox<T>(
  dataConverter: DataConverter | undefined,
  work: (sandbox: Sandbox) => Promise<T>,
): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'ynuo-eval-'));
  const cleanUps = [(): Promise<void> => rm(folder, { recursive: true, force: true, maxRetries: 5 })];
  try {
    const server = await locateServer({ home: folder, start: true });
    const { namespace } = server;
    const forClient = openConnection(server.connection);
    cleanUps.unshift(() => forClient.close(), server.release);
    // With no queue this only sets up Temporal's runtime, which a connection would do with noisy defaults.
    await startQuietWorkers(new Map(), {});
    const connection = await NativeConnection.connect(server.connection);
    cleanUps.unshift(() => connection.close());
    const client = new Client({ connection: forClient, namespace, dataConverter });
    const connect: Sandbox['connect'] = (taskQueue, home) =>
      createClient({ client, taskQueue, home, databaseUrl: false });
    const shared = { connection, namespace, dataConverter, databaseUrl: false } as const;
    const startWorker: Sandbox['startWorker'] = (agents, taskQueue, home, rehearsal) =>
      startQuietWorkers(new Map([[taskQueue, agents]]), { ...shared, home, rehearsal });
    return await work({ folder, connect, startWorker });
  } finally {
    for (const cleanUp of cleanUps) await cleanUp().catch(() => {});
  }
}
