import type { TaskSummary } from '../../client/index.js';
import { isPolled, noWorkerError } from '../../client/workers.js';
import { clip } from '../../core/json.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { connectExisting } from '../access/connect.js';
import { checkCount, firstOf, tableOf } from '../output/listing.js';
import type { ConfigOption } from '../project/config.js';

interface Options extends ConfigOption {
  open?: boolean;
  taskQueue?: string;
  count: number;
  json?: boolean;
}

function describeTasks(tasks: TaskSummary[]): string {
  const cellsOf = ({ id, state, agent = '', startedAt, goal = '' }: TaskSummary): string[] => [
    id,
    state,
    agent,
    startedAt.replace(/\.\d+/, ''),
    clip(goal, 60),
  ];
  return tableOf([['ID', 'STATE', 'AGENT', 'STARTED', 'GOAL'], ...tasks.map(cellsOf)]);
}

export default async function list(options: Options): Promise<void> {
  const { open, taskQueue, count } = options;
  checkCount(count);
  const { ynuo, temporal } = await connectExisting(options);
  const { items: tasks, hasMore } = await firstOf(ynuo.list({ open, taskQueue }), count);

  if (options.json) await printJson(tasks);
  else if (tasks.length > 0) await print(describeTasks(tasks));
  else note(open ? 'No task is open.' : 'There are no tasks.');
  if (hasMore) note(`These are the first ${count}. --count shows more.`);
  for (const queue of new Set(tasks.filter(({ endedAt }) => !endedAt).map((task) => task.taskQueue))) {
    if (!(await isPolled(temporal, queue))) note(noWorkerError(queue).message);
  }
}
