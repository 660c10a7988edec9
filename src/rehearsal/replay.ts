// Runs recorded tasks again under today's agents. All that they store goes into a database in memory.
import { DatabaseSync } from '@photostructure/sqlite';
import type { Spending } from '../core/events.js';
import type { ReplayedTask, ReplayReport } from '../core/replay-report.js';
import type { LoadedAgent } from '../define/agents/load-agent.js';
import { kyselyFor } from '../platform/store/database/sqlite.js';
import { migrate } from '../platform/store/migrations/migrations.js';
import { Store } from '../platform/store/store.js';
import type { TaskRecord } from '../platform/store/tasks/tasks.js';
import { loadRecording } from './recording.js';
import { replayTask, type Stage } from './replay-task.js';
import { Timeline, Turnstile } from './timeline.js';

export interface ReplayOptions {
  store: Store;
  /** From `loadForRehearsal`. */
  agents: Map<string, LoadedAgent>;
  /** Ended root tasks, in the order of their starts. */
  tasks: { key: string; startedAt: number }[];
  realReads?: boolean;
  budget: { maxTokens?: number; maxCost?: number };
  parallel: number;
  signal?: AbortSignal;
  onProgress?(report: ReplayReport): void;
}

const rowsPerInsert = 1_000;

export async function replay(options: ReplayOptions): Promise<ReplayReport> {
  const { store, agents, tasks, realReads = false, budget, parallel, onProgress } = options;
  const totals = { tasks: 0, same: 0, different: 0, incomplete: 0, writes: 0, new: 0, gone: 0, changed: 0 };
  const usage: ReplayReport['usage'] = { modelCalls: 0, inputTokens: 0, outputTokens: 0 };
  const report: ReplayReport = { totals, usage, budget: { ...budget, isSpent: false }, tasks: [] };
  const db = kyselyFor(new DatabaseSync(':memory:'));
  const scratch = new Store({ db, id: await migrate(db), name: 'the replay' }, store);
  const failure = new AbortController();
  const signal = AbortSignal.any([failure.signal, options.signal ?? failure.signal]);
  const vaults = new Map<string, Promise<void>>();
  const listed: ReplayedTask[] = [];

  async function replayOne(key: string, place: number, timeline: Timeline): Promise<void> {
    signal.throwIfAborted();
    const record = await store.tasks.get(key);
    // It has been pruned meanwhile.
    if (!record) return;
    const vault = record.vault ?? record.root;
    vaults.set(vault, vaults.get(vault) ?? copyPlaceholders(store, scratch, vault));
    await vaults.get(vault);
    const { writes, ...task } = await replayTask(stage, await loadRecording(store, record), timeline);
    await forgetLog(scratch, record);
    const verdict = task.differences.length > 0 ? 'different' : task.notRehearsed.length > 0 ? 'incomplete' : 'same';
    if (verdict !== 'same') listed[place] = task;
    totals.tasks += 1;
    totals[verdict] += 1;
    totals.writes += writes;
    for (const { kind } of task.differences) totals[kind] += 1;
    onProgress?.(report);
  }

  const running: Promise<void>[] = [];
  const starters = tasks.map(({ key, startedAt }, place) => ({
    startedAt,
    start(): void {
      const timeline = new Timeline(startedAt);
      turnstile.enter(timeline);
      const replaying = replayOne(key, place, timeline).catch((error) => failure.abort(error));
      running.push(replaying.then(() => turnstile.leave(timeline)));
    },
  }));
  const turnstile = new Turnstile(starters, parallel);
  const stage: Stage = {
    ...{ agents, scratch, turnstile, realReads, signal },
    isBudgetSpent() {
      const { maxTokens = Number.POSITIVE_INFINITY, maxCost = Number.POSITIVE_INFINITY } = budget;
      report.budget.isSpent ||= usage.inputTokens + usage.outputTokens >= maxTokens || (usage.cost ?? 0) >= maxCost;
      return report.budget.isSpent;
    },
    bill({ inputTokens, outputTokens, cost }: Spending) {
      usage.modelCalls += 1;
      usage.inputTokens += inputTokens;
      usage.outputTokens += outputTokens;
      if (cost !== undefined) usage.cost = (usage.cost ?? 0) + cost;
    },
  };
  turnstile.admit();
  // It grows as tasks end.
  for (const replaying of running) await replaying;
  await scratch.close();
  signal.throwIfAborted();
  return { ...report, tasks: listed.flat() };
}

/** With the same placeholders, a replay has the same prompts and the same masked arguments. */
async function copyPlaceholders(from: Store, to: Store, vault: string): Promise<void> {
  const rows = await from.db.selectFrom('secrets').selectAll().where('root', '=', vault).execute();
  for (let start = 0; start < rows.length; start += rowsPerInsert)
    await to.db
      .insertInto('secrets')
      .values(rows.slice(start, start + rowsPerInsert))
      .execute();
}

/** Later tasks need only its writes, whose results they may take. */
async function forgetLog({ db }: Store, { root }: TaskRecord): Promise<void> {
  for (const table of ['events', 'decisions'] as const) await db.deleteFrom(table).where('root', '=', root).execute();
  await db.deleteFrom('calls').where('root', '=', root).where('effect', '=', 'read').execute();
}
