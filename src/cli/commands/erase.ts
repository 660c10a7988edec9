import type { Client } from '@temporalio/client';
import { erasureIn } from '../../agent/tenants/erase-stored.js';
import { erase } from '../../client/erase.js';
import { checkMethodOptions } from '../../client/options.js';
import { listWorkers, usesStore } from '../../client/workers.js';
import type { ErasureActivities, StoredTask } from '../../core/contracts/tenants.js';
import { YnuoError } from '../../core/errors.js';
import { defaultTaskQueue } from '../../core/names.js';
import { quote } from '../../core/suggest.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { canPrompt, prompt } from '../../platform/terminal/prompt.js';
import { connectExisting } from '../access/connect.js';
import { ownStore } from '../access/store.js';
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
  const store = await findLocalErasure(temporal, taskQueue);
  const checkUnknown = store && !options.includeUnknown ? refuseUnknown : undefined;
  const erasure = await erase(temporal, { principal, taskQueue, store, checkUnknown });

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

/** With this, erasing needs no worker. Nothing where the queue's store is not here. */
async function findLocalErasure(temporal: Client, taskQueue: string): Promise<ErasureActivities | undefined> {
  const opened = await ownStore().open();
  if (!opened) return undefined;
  const { store, database } = opened;
  const workers = await listWorkers(temporal, taskQueue);
  const isShared = workers.every((worker) => usesStore(worker, store.id, database));
  return isShared ? erasureIn({ store, agents: new Map() }) : undefined;
}

/** With the wrong server, these would be open tasks. */
function refuseUnknown([first]: StoredTask[]): void {
  if (!first) return;
  throw new YnuoError(
    'open_tasks',
    `Nothing was erased, because the task ${quote(first.taskId)} has no ending in the store, and is unknown to this server. If the server is the right one, pass --include-unknown.`,
  );
}
