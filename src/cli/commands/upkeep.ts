// The commands that move or remove stored data: store copy, erase and prune.

import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { erasureIn } from '../../agent/tenants/erase-stored.js';
import { erase } from '../../client/erase/erase.js';
import { checkMethodOptions } from '../../client/options/options.js';
import { isOpen } from '../../client/temporal/describe.js';
import { findRun, isRunning, listRuns, readStart } from '../../client/temporal/list-runs.js';
import { listWorkers, usesStore } from '../../client/temporal/workers.js';
import type { ErasureActivities, StoredTask } from '../../core/contracts/controls.js';
import { isDuration, toMilliseconds } from '../../core/durations.js';
import { YnuoError } from '../../core/errors.js';
import { defaultTaskQueue } from '../../core/names.js';
import { quote } from '../../core/suggest.js';
import type { TaskRequest } from '../../core/task.js';
import { copyStore } from '../../platform/store/copy/copy-store.js';
import {
  removeIdleConversations,
  removeTree,
  type TaskTree,
  type TreeMember,
  treesIdleSince,
} from '../../platform/store/removal/pruning.js';
import { type Store, sqliteFile } from '../../platform/store/store.js';
import { note, print, printJson, setStatusLine } from '../../platform/terminal/output.js';
import { canPrompt, confirm } from '../../platform/terminal/prompt.js';
import { oneLine } from '../../platform/terminal/text.js';
import { pluralise } from '../../report/format.js';
import { homeFolder, setting } from '../../server/settings.js';
import { connectExisting } from '../access/connect.js';
import { ownStore, requireStore } from '../access/store.js';
import { checkAction } from '../arguments/values.js';
import type { ConfigOption } from '../project/config.js';

export async function copyToPostgres(action: string, { json }: { json?: boolean }): Promise<void> {
  checkAction('store', action, ['copy']);
  const url = setting('YNUO_DATABASE_URL');
  if (!url)
    throw new YnuoError('bad_usage', 'Set YNUO_DATABASE_URL to the Postgres database that is to get the store.');
  setStatusLine('Reading the store');
  const report = await copyStore(sqliteFile(homeFolder()), url, (table, rows) =>
    setStatusLine(`Copying ${table}: ${rows} rows`),
  ).finally(() => setStatusLine(''));
  if (json) return printJson(report);

  const { from, to, alreadyCopied, rows, leftOut } = report;
  const lines = Object.entries(rows).map(([table, count]) => `${String(count).padStart(10)}  ${table}`);
  await print(lines.join('\n'));
  if (leftOut.length > 0) note(`Left out tables that are not Ynuo's: ${oneLine(leftOut.join(', '))}.`);
  note(`${alreadyCopied ? `${to} already holds ${from}` : `Copied ${from} to ${to}`}, and every row matches.`);
  note(
    'Start the workers with this YNUO_DATABASE_URL and the same Temporal server. Start none on the SQLite store again.',
  );
}

interface EraseOptions extends ConfigOption {
  principal: string;
  taskQueue?: string;
  includeUnknown?: boolean;
  yes?: boolean;
  json?: boolean;
}

/** This clears up by itself, so running the command again would not help. */
const passing = ['shared_resources'];

export async function erasePrincipal(options: EraseOptions): Promise<number> {
  const { principal, taskQueue = defaultTaskQueue } = options;
  checkMethodOptions('erase', { principal, taskQueue });
  const question = `Erase all data of ${quote(principal)}? This can't be undone.`;
  if (!options.yes && canPrompt() && !(await confirm(question)))
    throw new YnuoError('not_confirmed', 'Nothing was erased.');
  const { temporal } = await connectExisting(options);
  const store = await findLocalErasure(temporal, taskQueue);
  const checkUnknown = store && !options.includeUnknown ? refuseUnknown : undefined;
  const erasure = await erase(temporal, { principal, taskQueue, store, checkUnknown });

  const { tasks, workflows, notes, templates, unreached } = erasure;
  const counts = Object.entries({ task: tasks, workflow: workflows, note: notes, template: templates }).map(
    ([noun, count]) => pluralise(count, noun),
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

interface PruneOptions extends ConfigOption {
  olderThan: string;
  includeUnknown?: boolean;
  dryRun?: boolean;
  json?: boolean;
}

const reasons = {
  open: 'still open',
  rerun: 'named by an open rerun',
  otherNamespace: 'of another namespace. Set TEMPORAL_NAMESPACE to prune those',
  unknown: 'with no ending in the store, and unknown to this server. If it is the right one, pass --include-unknown',
};

type Reason = keyof typeof reasons;

interface Outcome {
  /** Task IDs. */
  removed: string[];
  kept: Record<Reason, number>;
}

export async function prune(options: PruneOptions): Promise<void> {
  const { olderThan, dryRun = false } = options;
  if (!isDuration(olderThan)) {
    throw new YnuoError('bad_usage', `--older-than takes a duration such as 30d or 12h, not ${quote(olderThan)}.`);
  }
  const time = Date.now() - toMilliseconds(olderThan);
  const outcome = await pruneBefore(await requireStore(), time, options);
  const before = new Date(time).toISOString();
  if (options.json) return printJson({ before, dryRun, ...outcome });

  const { removed, kept } = outcome;
  if (removed.length > 0) await print(removed.map(oneLine).join('\n'));
  const tasks = pluralise(removed.length, 'task');
  note(`${dryRun ? 'Would remove' : 'Removed'} the data of ${tasks} last active before ${before}.`);
  for (const [reason, count] of Object.entries(kept))
    if (count > 0) note(`Kept ${count} ${reasons[reason as Reason]}.`);
}

async function pruneBefore({ db, files }: Store, time: number, options: PruneOptions): Promise<Outcome> {
  const { temporal } = await connectExisting(options);
  const sources = await sourcesOfOpenReruns(temporal);
  const outcome: Outcome = { removed: [], kept: { open: 0, rerun: 0, otherNamespace: 0, unknown: 0 } };
  for await (const tree of treesIdleSince(db, time)) {
    const state = sources.has(tree.taskId) ? 'rerun' : await treeStateOf(temporal, tree);
    if (state !== 'ended' && !(state === 'unknown' && options.includeUnknown)) outcome.kept[state] += 1;
    else if (options.dryRun || (await removeTree(db, tree.root, time))) outcome.removed.push(tree.taskId);
    else outcome.kept.open += 1;
  }
  if (options.dryRun) return outcome;
  await removeIdleConversations(db);
  await files.removeAbandoned();
  return outcome;
}

// Only Temporal knows which tasks are open: a terminated one leaves no ending in the store, and a reset reopens one.

/** `unknown` is a task with no ending in the store, which this server has forgotten or never had. */
type TreeState = 'open' | 'unknown' | 'otherNamespace' | 'ended';

async function memberStateOf(temporal: Client, { taskId, namespace, closed }: TreeMember): Promise<TreeState> {
  if (namespace !== temporal.options.namespace) return 'otherNamespace';
  try {
    return isOpen(await temporal.workflow.getHandle(taskId).describe()) ? 'open' : 'ended';
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
    return closed ? 'ended' : 'unknown';
  }
}

async function treeStateOf(temporal: Client, { members }: TaskTree): Promise<TreeState> {
  let state: TreeState = 'ended';
  for (const member of members) {
    const own = await memberStateOf(temporal, member);
    if (own === 'open' || own === 'otherNamespace') return own;
    if (own === 'unknown') state = own;
  }
  return state;
}

/** The IDs of the tasks that open reruns name. The store doesn't know a rerun that no worker has begun. */
async function sourcesOfOpenReruns(temporal: Client): Promise<Set<string>> {
  const sources = new Set<string>();
  for await (const { workflowId, runId } of listRuns(temporal, [isRunning])) {
    const source = (await requestOf(temporal, workflowId, runId))?.rerun?.of;
    if (source !== undefined) sources.add(source);
  }
  return sources;
}

async function requestOf(temporal: Client, workflowId: string, runId: string): Promise<TaskRequest | undefined> {
  const start = await readStart(temporal, { workflowId, runId });
  if (start || !(await findRun(temporal, workflowId, runId))) return start?.args[0] as TaskRequest | undefined;
  throw new YnuoError(
    'cannot_prune',
    `Cannot read whether the open task "${workflowId}" is a rerun, so nothing was removed. Name the config with its dataConverter by --config.`,
  );
}
