import type { Client } from '@temporalio/client';
import { erasureIn } from '../../agent/tenants/erase-stored.js';
import { erase } from '../../client/erase.js';
import { checkMethodOptions } from '../../client/options.js';
import { readIdentity, usesStore } from '../../client/worker-identity.js';
import { recentPollers } from '../../client/workers.js';
import type { StoredTask } from '../../core/contracts/tenants.js';
import { YnuoError } from '../../core/errors.js';
import { defaultTaskQueue } from '../../core/names.js';
import { quote } from '../../core/suggest.js';
import type { EraseResult } from '../../core/tenants.js';
import { isPostgres } from '../../platform/store/dialect.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { canPrompt, prompt } from '../../platform/terminal/prompt.js';
import { connectExisting } from '../access/connect.js';
import { withLocalStore } from '../access/local-store.js';
import type { ConfigOption } from '../project/config.js';

interface Options extends ConfigOption {
  principal: string;
  taskQueue?: string;
  includeUnknown?: boolean;
  yes?: boolean;
  json?: boolean;
}

/** This clears up by itself, so running the command again would not help. */
const passing = ['shared_resources'];

export default async function eraseCommand(options: Options): Promise<number> {
  const { principal, taskQueue = defaultTaskQueue } = options;
  checkMethodOptions('erase', { principal, taskQueue });
  const question = `Erase all data of ${quote(principal)}? This can't be undone. [yes/no] `;
  if (!options.yes && canPrompt() && !/^y(es)?$/i.test((await prompt(question)) ?? ''))
    throw new YnuoError('not_confirmed', 'Nothing was erased.');
  const { temporal } = await connectExisting(options);
  const erasure =
    (await eraseLocally(temporal, taskQueue, options)) ?? (await erase(temporal, { principal, taskQueue }));

  const { tasks, workflows, notes, templates, unreached } = erasure;
  const counts = Object.entries({ task: tasks, workflow: workflows, note: notes, template: templates }).map(
    ([noun, count]) => `${count} ${noun}${count === 1 ? '' : 's'}`,
  );
  if (options.json) await printJson(erasure);
  else if (tasks + notes + templates === 0) await print(`Ynuo has no task, note or template of ${quote(principal)}.`);
  else await print(`Erased ${counts.join(', ')}.`);
  for (const { message } of unreached) note(`Not reached: ${message}`);
  note('Backups, logs, traces and what went to tools and models are beyond Ynuo.');
  return unreached.every(({ code }) => passing.includes(code)) ? 0 : 1;
}

/** Needs no worker. Resolves to nothing where the queue's store is not here. */
function eraseLocally(temporal: Client, taskQueue: string, options: Options): Promise<EraseResult | undefined> {
  return withLocalStore(async (store) => {
    const workers = (await recentPollers(temporal, taskQueue)).flatMap((identity) => readIdentity(identity) ?? []);
    if (!workers.every((worker) => usesStore(worker, store.id, isPostgres(store.db) ? 'postgres' : 'sqlite')))
      return undefined;
    return erase(temporal, {
      principal: options.principal,
      taskQueue,
      store: erasureIn({ store, agents: new Map() }),
      checkUnknown: options.includeUnknown ? undefined : refuseUnknown,
    });
  });
}

/** With the wrong server, these would be open tasks. */
function refuseUnknown([first]: StoredTask[]): void {
  if (!first) return;
  throw new YnuoError(
    'open_tasks',
    `Nothing was erased, because the task ${quote(first.taskId)} has no ending in the store, and is unknown to this server. If the server is the right one, pass --include-unknown.`,
  );
}
