// The commands that start a task: run, start and rerun.

import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkflowHandle } from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common';
import type { YnuoClient } from '../../client/index.js';
import { aboutTask } from '../../client/reads/records.js';
import { isPolled, noWorkerError } from '../../client/temporal/workers.js';
import { YnuoError } from '../../core/errors.js';
import { defaultTaskQueue } from '../../core/names.js';
import type { Effect, TaskRequest } from '../../core/task.js';
import type { Agent } from '../../define/agents/agent.js';
import { closeAgents, findAgent, loadAgents } from '../../define/agents/load-agent.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { confirm } from '../../platform/terminal/prompt.js';
import { oneLine } from '../../platform/terminal/text.js';
import { uiLinkTo } from '../../report/format.js';
import { type CliContext, connect } from '../access/connect.js';
import { connectToServe } from '../access/connect-to-serve.js';
import { hasServer } from '../access/server.js';
import { hasRequest, type RequestOptions, readRequest, readRequestFields } from '../arguments/request.js';
import { commandLine } from '../output/command-line.js';
import { describeEffect } from '../output/task.js';
import { type Config, type ConfigOption, findConfig, loadConfig } from '../project/config.js';
import { chooseQueues, findOwnQueue, withMemberQueues } from '../project/queues.js';
import { dryRun, readRequests } from '../running/dry-runs.js';
import { runWithWorkers } from '../running/run-with-workers.js';

type RunOptions = RequestOptions & { dryRun?: boolean; requests?: string };

export async function run(goal: string | undefined, options: RunOptions): Promise<number> {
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
  const context = await connectToServe(config, options.taskQueue);
  const { server, ynuo } = context;
  const { taskQueue, queues } = chooseQueues(config.agents, server, options.taskQueue);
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

/** How long a resumed task may sleep and still be waited for. */
const maxSleep = 30_000;
const pollInterval = 500;

/** The IDs of these agents' open tasks on a queue, oldest first. */
async function openTasksOn(ynuo: YnuoClient, taskQueue: string, agents: Agent[]): Promise<string[]> {
  const ids: string[] = [];
  for await (const { id, agent } of ynuo.list({ open: true, taskQueue })) {
    if (agent === undefined || agents.some(({ name }) => name === agent)) ids.push(id);
  }
  return ids.reverse();
}

async function nextTimerOf(handle: WorkflowHandle): Promise<number> {
  const timers = new Map<unknown, number>();
  for (const event of (await handle.fetchHistory()).events ?? []) {
    const started = event.timerStartedEventAttributes;
    const ended = event.timerFiredEventAttributes ?? event.timerCanceledEventAttributes;
    if (ended) timers.delete(ended.timerId);
    if (!started) continue;
    timers.set(
      started.timerId,
      (optionalTsToMs(event.eventTime) ?? 0) + (optionalTsToMs(started.startToFireTimeout) ?? 0),
    );
  }
  return Math.min(...timers.values());
}

/** Whether a task or one of its sub-agents has work now or will have soon. */
async function isActive(context: CliContext, id: string): Promise<boolean> {
  const { temporal, ynuo } = context;
  const handle = temporal.workflow.getHandle(id);
  const { status, raw } = await handle.describe();
  if (status.name !== 'RUNNING') return false;
  const horizon = Date.now() + maxSleep;
  const dueTimes = raw.pendingActivities?.map(({ scheduledTime }) => optionalTsToMs(scheduledTime) ?? 0) ?? [];
  if (raw.pendingWorkflowTask || dueTimes.some((due) => due < horizon)) return true;
  for (const { workflowId } of raw.pendingChildren ?? [])
    if (workflowId && (await isActive(context, workflowId))) return true;
  // A halted task keeps a timer only to look for the lift.
  if ((await ynuo.task(id).status()).warning?.code === 'halted') return false;
  return (await nextTimerOf(handle)) < horizon;
}

/** Resolves when each task has ended, or waits for a person, a halt or a long timer. */
async function waitUntilIdle(context: CliContext, ids: string[]): Promise<void> {
  // Twice in a row, because work that passes from one workflow to another is in neither for a moment.
  for (let quiet = 0; ids.length > 0; await sleep(pollInterval)) {
    const active = await Promise.all(ids.map((id) => isActive(context, id)));
    quiet = active.includes(true) ? 0 : quiet + 1;
    if (quiet === 2) return;
  }
}

export async function start(goal: string | undefined, options: RequestOptions): Promise<void> {
  const { taskQueue = defaultTaskQueue } = options;
  // The config may be on the workers' machines alone. The task then does the checking.
  const config = await findConfig(options);
  const agents = config && (await loadAgents(config.agents, { taskQueue, allowUnavailable: true }));
  if (agents) await closeAgents(agents);
  const request = await readRequest(goal, options, agents && findAgent(agents, options.agent), { runsHere: false });

  const { server, temporal, ynuo } = await connect(config, { start: true });
  const { id } = await ynuo.start({ ...request, id: options.id, taskQueue });
  await (options.json ? printJson({ taskId: id }) : print(id));
  const link = uiLinkTo(server, id);
  if (!(await isPolled(temporal, taskQueue))) note(noWorkerError(taskQueue).message);
  else if (link) note(link);
}

interface RerunOptions extends ConfigOption {
  from: string;
  id?: string;
  yes?: boolean;
  json?: boolean;
  unmask?: boolean;
}

async function confirmRepeats(writes: Effect[], yes = false): Promise<true> {
  note(['These writes would happen again:', ...writes.map(describeEffect)].join('\n'));
  if (yes || (await confirm('Make them again?'))) return true;
  throw new YnuoError('not_confirmed', 'Nothing was run. Add --yes to make them again, or rerun from a later step.');
}

export async function rerun(id: string, options: RerunOptions): Promise<number> {
  const config = await findConfig(options);
  const context = await connect(config, { start: hasServer() });
  const { server, records, ynuo } = context;
  const { taskQueue } = await records.find(id);
  // A shared queue is left to its own workers.
  let queues = new Map<string, Agent[]>();
  if (config && server.embedded) queues = withMemberQueues(config.agents, taskQueue);
  else if (config && taskQueue === findOwnQueue()) queues.set(taskQueue, config.agents);

  const resumeOptions = server.embedded && taskQueue !== defaultTaskQueue ? ['--task-queue', taskQueue] : [];
  return runWithWorkers(
    { context, config, queues, json: options.json, unmask: options.unmask, resumeOptions },
    async (follow) => {
      const { from, yes } = options;
      return follow([
        await ynuo.task(id).rerun({ from, id: options.id, confirm: (writes) => confirmRepeats(writes, yes) }),
      ]);
    },
  );
}
