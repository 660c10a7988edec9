import { defaultTaskQueue } from '../core/names.js';
import type { Agent } from '../define/agents/agent.js';
import { closeAgents, loadAgents } from '../define/agents/load-agent.js';
import { openStore } from '../platform/store/store.js';
import type { Runtime } from '../runtime/task-context.js';
import { createHome, homeFolder, setting } from '../server/settings.js';

export interface ActivitiesOptions {
  agents: Agent[];
  /** Default: `ynuo`. */
  taskQueue?: string;
  /** The data folder. Default: `YNUO_HOME`, else `.ynuo`. */
  home?: string;
  /** A Postgres URL for the store, or `false` for SQLite in the data folder. Default: `YNUO_DATABASE_URL`, else `false`. */
  databaseUrl?: string | false;
  /** Called with each piece of a task's final answer as the model writes it. `restart` voids the earlier pieces. */
  onAnswerText?(update: { taskId: string; text: string; restart?: boolean }): void;
}

export async function openRuntime({
  agents,
  taskQueue = defaultTaskQueue,
  home,
  databaseUrl = setting('YNUO_DATABASE_URL'),
  onAnswerText,
}: ActivitiesOptions): Promise<Runtime> {
  const loaded = await loadAgents(agents, { taskQueue });
  try {
    // With Postgres a worker writes no file, and may run on a read-only file system.
    if (!databaseUrl) createHome(homeFolder(home));
    return { agents: loaded, store: await openStore(homeFolder(home), databaseUrl || undefined), onAnswerText };
  } catch (error) {
    await closeAgents(loaded);
    throw error;
  }
}

export async function closeRuntime({ agents, store }: Runtime): Promise<void> {
  await closeAgents(agents);
  await store.close();
}
