import type { Task } from '../../client/index.js';
import type { Agent } from '../../define/agents/agent.js';
import { note } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';
import { waitForInterrupt } from '../../platform/terminal/wait-for-interrupt.js';
import { uiLinkTo } from '../../report/snapshot.js';
import type { CliContext } from '../access/connect.js';
import { commandLine } from '../output/command-line.js';
import type { Config } from '../project/config.js';
import { surviveStrayErrors } from './stray-errors.js';
import { TaskWatcher } from './task-watcher.js';

interface RunOptions {
  context: CliContext;
  config?: Config;
  /** The queues to serve meanwhile. */
  queues: Map<string, Agent[]>;
  json?: boolean;
  unmask?: boolean;
  /** What follows `ynuo run` in the command that resumes an interrupted task. */
  resumeOptions: string[];
}

/** Follows tasks to their ends and prints their results. Returns the exit status. */
type FollowTasks = (tasks: Task[]) => Promise<number>;

/** Runs workers in this process until `work` ends or Ctrl-C. Returns the exit status. */
export async function runWithWorkers(
  options: RunOptions,
  work: (follow: FollowTasks) => Promise<number>,
): Promise<number> {
  const { context, config, queues, json, unmask, resumeOptions } = options;
  const watcher = new TaskWatcher(json, unmask);
  const open = new Set<string>();
  let statusSoFar: number | undefined;

  const follow: FollowTasks = async (tasks) => {
    const labelled = tasks.length > 1;
    const followOne = async (task: Task): Promise<boolean> => {
      open.add(task.id);
      note(`Task ${oneLine(task.id)}  ${uiLinkTo(context.server, task.id) ?? ''}`.trim());
      const { status } = await watcher.follow(task, { labelled });
      open.delete(task.id);
      return status === 'done';
    };
    statusSoFar = (await Promise.all(tasks.map(followOne))).includes(false) ? 1 : 0;
    return statusSoFar;
  };

  surviveStrayErrors((message) => note(`error: ${oneLine(message)}`));
  const { startQuietWorkers } = await import('../../workers/worker-group.js');
  const workers = await startQuietWorkers(queues, {
    dataConverter: config?.dataConverter,
    workerOptions: config?.workerOptions,
  });
  const interrupted = waitForInterrupt().then((status) => {
    watcher.stop();
    for (const id of open) {
      note(`\nTask ${oneLine(id)} is still open. To resume it: ${commandLine('run', '--id', id, ...resumeOptions)}`);
      note(`To end it instead: ${commandLine('abort', id)}`);
    }
    return statusSoFar ?? status;
  });
  try {
    return await Promise.race([work(follow), interrupted, workers.failure]);
  } finally {
    watcher.stop();
    await workers.stop();
  }
}
