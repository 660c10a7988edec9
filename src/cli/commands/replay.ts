import { writeFile } from 'node:fs/promises';
import { YnuoError } from '../../core/errors.js';
import { quote } from '../../core/suggest.js';
import { closeAgents, findAgent, type LoadedAgent } from '../../define/agents/load-agent.js';
import type { Store } from '../../platform/store/store.js';
import { note, print, printJson, setStatusLine } from '../../platform/terminal/output.js';
import { loadForRehearsal, withoutResources } from '../../rehearsal/agents.js';
import { replayAsPage, replayAsText } from '../../rehearsal/describe-replay.js';
import { type ReplayOptions, replay } from '../../rehearsal/replay.js';
import { pluralise } from '../../report/format.js';
import { requireStore } from '../access/store.js';
import { readPeriod } from '../arguments/period.js';
import { type ConfigOption, loadConfig } from '../project/config.js';

interface Options extends ConfigOption {
  agent?: string;
  since?: string;
  until?: string;
  realReads?: boolean;
  maxTokens?: number;
  maxCost?: number;
  parallel: number;
  out?: string;
  json?: boolean;
}

const defaultTokens = 1_000_000;
const noteInterval = 5_000;

export async function replayTasks(ids: string[], options: Options): Promise<number> {
  const { maxTokens = defaultTokens, maxCost, parallel, realReads, out } = options;
  if (!(maxTokens >= 0 && (maxCost ?? 0) >= 0 && Number.isInteger(parallel) && parallel >= 1))
    throw new YnuoError(
      'bad_usage',
      '--max-tokens and --max-cost take a number from 0, and --parallel a whole one from 1.',
    );
  if (ids.length > 0 && (options.since ?? options.until) !== undefined)
    throw new YnuoError('bad_usage', 'Give either the IDs of tasks, or --since and --until.');
  const agents = await loadForRehearsal((await loadConfig(options)).agents);
  const report = await requireStore()
    .then(async (store) => {
      const tasks = await (ids.length > 0 ? findTasks(store, agents, ids) : selectTasks(store, agents, options));
      note(`Replaying ${pluralise(tasks.length, 'task')}, with at most ${maxTokens} tokens of models.`);
      let notedAt = Date.now();
      const onProgress: ReplayOptions['onProgress'] = ({ totals, usage }) => {
        const line = `${totals.tasks} of ${tasks.length} tasks, ${totals.different} different, ${usage.modelCalls} model calls`;
        if (process.stderr.isTTY) setStatusLine(totals.tasks < tasks.length ? line : '');
        else if (Date.now() - notedAt > noteInterval) [notedAt] = [Date.now(), note(line)];
      };
      const budget = { maxTokens, maxCost };
      return replay({ store, agents: withoutResources(agents), tasks, realReads, budget, parallel, onProgress });
    })
    .finally(() => closeAgents(agents));
  await (options.json ? printJson(report) : print(replayAsText(report)));
  if (out !== undefined) await writeFile(out, replayAsPage(report));
  if (report.tasks.some(({ notRehearsed }) => notRehearsed.some(({ why }) => why.startsWith('The record has no'))))
    note('To make the reads that the record lacks, pass --real-reads.');
  return report.tasks.length > 0 ? 1 : 0;
}

async function findTasks(
  store: Store,
  agents: Map<string, LoadedAgent>,
  ids: string[],
): Promise<ReplayOptions['tasks']> {
  const tasks: ReplayOptions['tasks'] = [];
  for (const id of new Set(ids)) {
    const { record } = (await store.tasks.find(id)) ?? {};
    if (!record) throw new YnuoError('unknown_task', `The store has no task ${quote(id)}. "ynuo list" shows the IDs.`);
    const problem =
      (record.path && "is a work order. Replay its controller's task") ||
      (record.dryRun && 'is a dry run. Run it again in place of a replay') ||
      (!(await store.tasks.getResult(record.key)) &&
        'is open or was terminated, and only a task with a result is replayed');
    if (problem) throw new YnuoError('cannot_replay', `The task ${quote(id)} ${problem}.`);
    findAgent(agents, record.agent);
    tasks.push(record);
  }
  return tasks.sort((a, b) => a.startedAt - b.startedAt);
}

async function selectTasks(
  store: Store,
  agents: Map<string, LoadedAgent>,
  options: Options,
): Promise<ReplayOptions['tasks']> {
  const { since = 0, until = Number.MAX_SAFE_INTEGER } = readPeriod(options);
  const names = options.agent === undefined ? [...agents.keys()] : [findAgent(agents, options.agent).definition.name];
  const rows = await store.db
    .selectFrom('tasks')
    .select((query) => ['key', 'started_at as startedAt', query('result', 'is not', null).as('hasResult')])
    .whereRef('key', '=', 'root')
    .where('agent', 'in', names)
    .where('dry_run', 'is', null)
    .where('started_at', '>=', since)
    .where('started_at', '<', until)
    .orderBy('started_at')
    .execute();
  const tasks = rows.filter(({ hasResult }) => hasResult);
  if (tasks.length < rows.length) note(`${rows.length - tasks.length} open or terminated tasks are left out.`);
  // A replay of nothing must not pass for one without differences.
  if (tasks.length === 0)
    throw new YnuoError(
      'cannot_replay',
      `The store has no ended task of ${names.map(quote).join(' or ')} in that time. Check --since and the store's settings.`,
    );
  return tasks;
}
