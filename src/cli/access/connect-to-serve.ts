// Keys, caps, halts and used task IDs hold within one store. So a command that makes calls itself must not slip into a
// new one just because it was run in another folder, or without the workers' settings.
import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { listWorkers } from '../../client/temporal/workers.js';
import { YnuoError } from '../../core/errors.js';
import { defaultTaskQueue, sqliteFileName } from '../../core/names.js';
import { withTeams } from '../../define/agents/define-agent.js';
import { defaultHome, setting } from '../../server/settings.js';
import type { Config } from '../project/config.js';
import { type CliContext, connect } from './connect.js';
import { existingStore } from './store.js';

export async function connectToServe(config: Config, named?: string): Promise<CliContext> {
  const isStoreNamed = Boolean(setting('YNUO_HOME') ?? setting('YNUO_DATABASE_URL'));
  if (!isStoreNamed) refuseOtherFolder(dirname(resolve(config.file)));
  const context = await connect(config, { start: true });
  // A worker on a named queue is held to that queue's store as it starts.
  if (!isStoreNamed && named === undefined && !context.server.embedded) await refuseOtherStore(context, config);
  return context;
}

function refuseOtherFolder(project: string): void {
  const hasStore = (folder: string): boolean => existsSync(join(folder, defaultHome, sqliteFileName));
  if (hasStore('.') || !hasStore(project)) return;
  throw new YnuoError(
    'different_store',
    `The config's folder has a store, and this command would make a new one that knows none of its keys, caps and halts. Run it in ${project}, or set YNUO_HOME.`,
  );
}

async function refuseOtherStore({ temporal, ynuo }: CliContext, { agents }: Config): Promise<void> {
  const workers = await listWorkers(temporal, defaultTaskQueue);
  if (workers.length === 0) return;
  const own = await existingStore();
  if (workers.some(({ storeId }) => storeId === own?.id)) return;
  const hasRules = withTeams(agents).some(
    ({ caps, tools = [] }) => caps || tools.some((tool) => 'run' in tool && (tool.once || tool.caps)),
  );
  // The list may name workers that have stopped.
  if (!hasRules && (await ynuo.halts().catch(() => [])).length === 0) return;
  throw new YnuoError(
    'different_store',
    `The workers of the queue "${defaultTaskQueue}" use another store, whose keys, caps and halts would not hold here. Use \`ynuo start\`, or set YNUO_HOME or YNUO_DATABASE_URL to the store that you mean.`,
  );
}
