import { isDuration, toMilliseconds } from '../../core/durations.js';
import { YnuoError } from '../../core/errors.js';
import { quote } from '../../core/suggest.js';
import { removeIdleConversations, removeTree, treesIdleSince } from '../../platform/store/pruning.js';
import type { Store } from '../../platform/store/store.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';
import { connectExisting } from '../access/connect.js';
import { requireStore } from '../access/store.js';
import { sourcesOfOpenReruns, treeStateOf } from '../access/tree-state.js';
import type { ConfigOption } from '../project/config.js';

interface Options extends ConfigOption {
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

export default async function prune(options: Options): Promise<void> {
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
  const tasks = removed.length === 1 ? '1 task' : `${removed.length} tasks`;
  note(`${dryRun ? 'Would remove' : 'Removed'} the data of ${tasks} last active before ${before}.`);
  for (const [reason, count] of Object.entries(kept))
    if (count > 0) note(`Kept ${count} ${reasons[reason as Reason]}.`);
}

async function pruneBefore({ db, files }: Store, time: number, options: Options): Promise<Outcome> {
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
