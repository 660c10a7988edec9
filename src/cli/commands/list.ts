import type { TaskSummary } from '../../client/index.js';
import { isPolled, noWorkerError } from '../../client/workers.js';
import { clip } from '../../core/json.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { connectExisting } from '../access/connect.js';
import { readPairs } from '../arguments/values.js';
import { checkCount, firstOf, tableOf } from '../output/listing.js';
import type { ConfigOption } from '../project/config.js';

interface Options extends ConfigOption {
  open?: boolean;
  principal?: string;
  agent?: string;
  session?: string;
  label?: string[];
  dryRun?: boolean;
  after?: string;
  taskQueue?: string;
  count: number;
  json?: boolean;
}

export function describeTasks(tasks: TaskSummary[]): string {
  const hasPrincipals = tasks.some(({ principal }) => principal !== undefined);
  const hasLabels = tasks.some(({ labels }) => labels !== undefined);
  const cellsOf = ({
    id,
    state,
    agent = '',
    principal = '',
    startedAt,
    goal = '',
    labels = {},
  }: TaskSummary): string[] => [
    id,
    state,
    agent,
    ...(hasPrincipals ? [clip(principal, 40)] : []),
    startedAt.replace(/\.\d+/, ''),
    ...(hasLabels
      ? [
          clip(
            Object.entries(labels)
              .map((label) => label.join('='))
              .join(' '),
            60,
          ),
        ]
      : []),
    clip(goal, 60),
  ];
  const heading = [
    'ID',
    'STATE',
    'AGENT',
    ...(hasPrincipals ? ['PRINCIPAL'] : []),
    'STARTED',
    ...(hasLabels ? ['LABELS'] : []),
    'GOAL',
  ];
  return tableOf([heading, ...tasks.map(cellsOf)]);
}

export default async function list(options: Options): Promise<void> {
  const { open, principal, agent, session, label, dryRun, after, taskQueue, count } = options;
  checkCount(count);
  const { ynuo, temporal } = await connectExisting(options);
  const labels = label && Object.fromEntries(readPairs('--label', label));
  const filter = { principal, agent, session, labels, dryRun, after, taskQueue };
  const { items: tasks, hasMore } = await firstOf(ynuo.list({ open, ...filter }), count);

  if (options.json) await printJson(tasks);
  else if (tasks.length > 0) await print(describeTasks(tasks));
  else if (Object.values(filter).some(Boolean)) note('There are no such tasks.');
  else note(open ? 'No task is open.' : 'There are no tasks.');
  if (hasMore) note(`These are the first ${count}. --count shows more, and --after ${tasks.at(-1)?.cursor} the next.`);
  for (const queue of new Set(tasks.filter(({ endedAt }) => !endedAt).map((task) => task.taskQueue))) {
    if (!(await isPolled(temporal, queue))) note(noWorkerError(queue).message);
  }
}
