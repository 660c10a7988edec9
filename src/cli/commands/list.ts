import type { TaskSummary } from '../../client/index.js';
import { isPolled, noWorkerError } from '../../client/workers.js';
import { YnuoError } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';
import { connectExisting } from '../access/connect.js';
import type { ConfigOption } from '../project/config.js';

interface Options extends ConfigOption {
  open?: boolean;
  taskQueue?: string;
  count: number;
  json?: boolean;
}

function tableOf(tasks: TaskSummary[]): string {
  const cellsOf = ({ id, state, agent = '', startedAt, goal = '' }: TaskSummary): string[] =>
    [id, state, agent, startedAt.replace(/\.\d+/, ''), clip(goal, 60)].map(oneLine);
  const heading = ['ID', 'STATE', 'AGENT', 'STARTED', 'GOAL'];
  const rows = [heading, ...tasks.map(cellsOf)];
  const widths = heading.map((_, column) => rows.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0));
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

export default async function list(options: Options): Promise<void> {
  const { open, taskQueue, count } = options;
  if (!Number.isInteger(count) || count < 1) throw new YnuoError('bad_usage', '--count takes a whole number from 1.');
  const { ynuo, temporal } = await connectExisting(options);
  const tasks: TaskSummary[] = [];
  let hasMore = false;
  for await (const task of ynuo.list({ open, taskQueue })) {
    hasMore = tasks.length === count;
    if (hasMore) break;
    tasks.push(task);
  }

  if (options.json) await printJson(tasks);
  else if (tasks.length > 0) await print(tableOf(tasks));
  else note(open ? 'No task is open.' : 'There are no tasks.');
  if (hasMore) note(`These are the first ${count}. --count shows more.`);
  for (const queue of new Set(tasks.filter(({ endedAt }) => !endedAt).map((task) => task.taskQueue))) {
    if (!(await isPolled(temporal, queue))) note(noWorkerError(queue).message);
  }
}
