import type { Runtime } from '../activities/task-context.js';
import type { Agent } from '../agents/agent.js';
import { closeAgents, loadAgents } from '../agents/load-agent.js';
import { defaultTaskQueue } from '../core/names.js';
import { createHome, homeFolder } from '../server/settings.js';
import { openStore } from '../store/store.js';

export interface ActivitiesOptions {
  agents: Agent[];
  /** Default: `ynuo`. */
  taskQueue?: string;
  /** The data folder. Default: `YNUO_HOME`, else `.ynuo`. */
  home?: string;
  /** Hears a task's final answer as the model writes it. `restart` voids what was heard before. */
  onAnswerText?(update: { taskId: string; text: string; restart?: boolean }): void;
}

export async function openRuntime({
  agents,
  taskQueue = defaultTaskQueue,
  home,
  onAnswerText,
}: ActivitiesOptions): Promise<Runtime> {
  const loaded = await loadAgents(agents, { taskQueue });
  try {
    createHome(homeFolder(home));
    return { agents: loaded, store: await openStore(homeFolder(home)), onAnswerText };
  } catch (error) {
    await closeAgents(loaded);
    throw error;
  }
}

export async function closeRuntime({ agents, store }: Runtime): Promise<void> {
  await closeAgents(agents);
  await store.close();
}
