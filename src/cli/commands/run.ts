import { aboutTask } from '../../client/records.js';
import { YnuoError } from '../../core/errors.js';
import { defaultTaskQueue } from '../../core/names.js';
import type { TaskRequest } from '../../core/task.js';
import { closeAgents, findAgent, loadAgents } from '../../define/agents/load-agent.js';
import { note } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';
import { type CliContext, connect } from '../access/connect.js';
import { openTasksOn, waitUntilIdle } from '../access/open-tasks.js';
import { hasRequest, type RequestOptions, readRequest, readRequestFields } from '../arguments/request.js';
import { commandLine } from '../output/command-line.js';
import { type Config, loadConfig } from '../project/config.js';
import { ownQueue, withMemberQueues } from '../project/queues.js';
import { dryRun, readRequests } from '../running/dry-runs.js';
import { runWithWorkers } from '../running/run-with-workers.js';

type Options = RequestOptions & { dryRun?: boolean; requests?: string };

export default async function run(goal: string | undefined, options: Options): Promise<number> {
  if (options.requests !== undefined && !options.dryRun)
    throw new YnuoError('bad_usage', '--requests is only for --dry-run.');
  if (options.dryRun && options.requests === undefined && !hasRequest(goal, options))
    throw new YnuoError('bad_usage', '--dry-run needs a goal, --plan, --template or --requests.');
  const config = await loadConfig(options);
  // Kept open beside the workers' own, so that an MCP server is started once.
  const agents = await loadAgents(config.agents, {
    taskQueue: options.taskQueue ?? defaultTaskQueue,
    allowUnavailable: true,
  });
  try {
    if (options.agent !== undefined) findAgent(agents, options.agent);
    if (options.requests !== undefined) {
      const agent = options.agent === undefined ? undefined : findAgent(agents, options.agent);
      return await dryRun(
        config,
        await readRequests(options.requests, await readRequestFields(goal, options, agent)),
        options,
      );
    }
    const request = hasRequest(goal, options)
      ? await readRequest(goal, options, findAgent(agents, options.agent))
      : undefined;
    if (request && options.dryRun) return await dryRun(config, request, options);
    return await runChecked(config, request, options);
  } finally {
    await closeAgents(agents);
  }
}

async function runChecked(config: Config, request: TaskRequest | undefined, options: RequestOptions): Promise<number> {
  const context = await connect(config, { start: true });
  const { server, ynuo } = context;
  const taskQueue = options.taskQueue ?? (server.embedded ? defaultTaskQueue : ownQueue());
  const queues = server.embedded ? withMemberQueues(config.agents, taskQueue) : new Map([[taskQueue, config.agents]]);
  const resumed = await openTasksOn(ynuo, taskQueue, config.agents);
  if (!request && options.id === undefined && resumed.length === 0) {
    note('No task is open. To start one, give a goal, --plan or --template.');
    return 0;
  }

  const resumeOptions = options.taskQueue ? ['--task-queue', options.taskQueue] : [];
  return runWithWorkers(
    { context, config, queues, json: options.json, unmask: options.unmask, resumeOptions },
    async (follow) => {
      const id = request ? (await ynuo.start({ ...request, id: options.id, taskQueue })).id : options.id;
      if (id === undefined) return follow(resumed.map(ynuo.task));
      const others = resumed.filter((other) => other !== id);
      if (others.length > 0) note(`Also resuming ${others.map(oneLine).join(', ')}`);
      const status = await follow([ynuo.task(id)]);
      await waitForResumed(context, others);
      return status;
    },
  );
}

/** Keeps the worker up for resumed tasks. Their results stay off standard output, which belongs to the task asked for. */
async function waitForResumed(context: CliContext, ids: string[]): Promise<void> {
  if (ids.length === 0) return;
  note('Seeing the resumed tasks through. Ctrl-C leaves them open.');
  await waitUntilIdle(context, ids);
  for (const id of ids) {
    const { isOpen, state } = aboutTask(await context.records.find(id));
    note(`Task ${oneLine(id)} is ${isOpen ? 'still waiting' : state}: ${commandLine('show', id)}`);
  }
}
