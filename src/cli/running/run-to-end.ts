import type { Task } from '../../client/index.js';
import type { Agent } from '../../define/agents/agent.js';
import { note } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';
import { waitForInterrupt } from '../../platform/terminal/wait-for-interrupt.js';
import { linkTo, type Session } from '../access/session.js';
import { commandLine } from '../project/command-line.js';
import type { Config } from '../project/config.js';
import { Watcher } from './watcher.js';

interface Attendance {
  session: Session;
  config?: Config;
  /** The queues to serve meanwhile. */
  queues: Map<string, Agent[]>;
  json?: boolean;
  /** What follows `ynuo run` in the command that resumes an interrupted task. */
  resumeOptions: string[];
}

/** Follows tasks to their ends and prints their results. Returns the exit status. */
export type Follow = (tasks: Task[]) => Promise<number>;

/** Runs workers for as long as the work takes, or until Ctrl-C. Returns the exit status. */
export async function attend(attendance: Attendance, work: (follow: Follow) => Promise<number>): Promise<number> {
  const { session, config, queues, json, resumeOptions } = attendance;
  const watcher = new Watcher(json);
  const open = new Set<string>();
  let streamed: string | undefined;
  let statusSoFar: number | undefined;

  const follow: Follow = async (tasks) => {
    const labelled = tasks.length > 1;
    // What goes into a pipe cannot be taken back, so only a terminal gets a draft.
    if (!labelled && !json && process.stdout.isTTY) streamed = tasks[0]?.id;
    const followOne = async (task: Task): Promise<boolean> => {
      open.add(task.id);
      note(`Task ${oneLine(task.id)}  ${linkTo(session.server, task.id) ?? ''}`.trim());
      const { status } = await watcher.follow(task, { labelled });
      open.delete(task.id);
      return status === 'done';
    };
    statusSoFar = (await Promise.all(tasks.map(followOne))).includes(false) ? 1 : 0;
    return statusSoFar;
  };

  const { startQuietWorkers } = await import('../../workers/worker-group.js');
  const workers = await startQuietWorkers(queues, {
    dataConverter: config?.dataConverter,
    workerOptions: config?.workerOptions,
    onAnswerText({ taskId, text, restart }) {
      if (taskId === streamed && open.has(taskId)) watcher.hear(text, restart);
    },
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
