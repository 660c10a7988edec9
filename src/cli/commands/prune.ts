import { isDuration, toMilliseconds } from '../../core/durations.js';
import { YnuoError } from '../../core/errors.js';
import { quote } from '../../core/suggest.js';
import { removeTree, treesIdleSince } from '../../platform/store/pruning.js';
import type { Store } from '../../platform/store/store.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';
import { sourcesOfOpenReruns, standingOf } from '../access/in-use.js';
import { rejoin } from '../access/session.js';
import { noStore, withLocalStore } from '../access/stored.js';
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
  const outcome = await withLocalStore((store) => pruneBefore(store, time, options));
  if (!outcome) throw noStore();
  const before = new Date(time).toISOString();
  if (options.json) return printJson({ before, dryRun, ...outcome });

  const { removed, kept } = outcome;
  if (removed.length > 0) await print(removed.map(oneLine).join('\n'));
  const tasks = removed.length === 1 ? '1 task' : `${removed.length} tasks`;
  note(`${dryRun ? 'Would remove' : 'Removed'} the data of ${tasks} last active before ${before}.`);
  for (const [reason, count] of Object.entries(kept))
    if (count > 0) note(`Kept ${count} ${reasons[reason as Reason]}.`);
}

async function pruneBefore({ db }: Store, time: number, options: Options): Promise<Outcome> {
  const { temporal } = await rejoin(options);
  const sources = await sourcesOfOpenReruns(temporal);
  const outcome: Outcome = { removed: [], kept: { open: 0, rerun: 0, otherNamespace: 0, unknown: 0 } };
  for await (const family of treesIdleSince(db, time)) {
    const standing = sources.has(family.taskId) ? 'rerun' : await standingOf(temporal, family);
    if (standing !== 'ended' && !(standing === 'unknown' && options.includeUnknown)) outcome.kept[standing] += 1;
    else if (options.dryRun || (await removeTree(db, family.root, time))) outcome.removed.push(family.taskId);
    else outcome.kept.open += 1;
  }
  return outcome;
}
