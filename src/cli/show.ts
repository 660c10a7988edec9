import { describeTask, isOpen } from '../client/describe.js';
import type { Task } from '../client/index.js';
import type { TaskResult, TaskStatus, WorkOrder } from '../core/task.js';
import type { ConfigOption } from './support/config.js';
import { describeRetry, describeStep } from './support/progress.js';
import { describeEnding, outputText, withOutput } from './support/result.js';
import { linkTo, rejoin } from './support/session.js';
import { storedRecord } from './support/stored.js';
import { note, oneLine, print, printJson } from './support/terminal.js';
import { describeWait, settlingCommands } from './support/waits.js';

interface Options extends ConfigOption {
  json?: boolean;
}

function section(title: string, lines: string[] = []): string[] {
  return lines.length > 0 ? [`${title}:\n${lines.join('\n')}`] : [];
}

function describeOrder({ id, stepId, agent, taskType, priority, status, input, result }: WorkOrder): string {
  const order = oneLine(`${id}: ${taskType} by ${agent}, for step ${stepId}, priority ${priority}`);
  const outcome = result === undefined ? '' : `\n    result: ${oneLine(result)}`;
  return `  ${status.padEnd(11)} ${order}\n    input: ${oneLine(input)}${outcome}`;
}

async function sectionsOf(task: Task, status: TaskStatus, result?: TaskResult): Promise<string[]> {
  const { steps, retrying = [], waitingFor, orders, record } = status;
  const waits = waitingFor.map(async (wait) => `${await describeWait(task, wait)}\n${settlingCommands(task.id, wait)}`);
  const output = result && outputText(result);
  return [
    ...section('Steps', [...steps.map(describeStep), ...retrying.map(describeRetry)]),
    ...section('Orders', orders?.map(describeOrder)),
    ...section(
      'Record',
      record?.map(({ at, message }) => `  ${at}  ${oneLine(message)}`),
    ),
    ...(await Promise.all(waits)),
    ...(result ? [describeEnding(result, { allEffects: true })] : []),
    ...section(result?.status === 'done' ? 'Output' : 'Results so far', output === undefined ? [] : [output]),
  ];
}

export default async function show(id: string, options: Options): Promise<void> {
  const { server, temporal, ynuo } = await rejoin(options);
  const task = ynuo.task(id);
  const status = await task.status();
  status.record ??= await storedRecord(id);
  const run = await describeTask(temporal, id);
  const result = isOpen(run) ? undefined : await withOutput(task, await task.result());
  const { agent, goal } = (run.memo ?? {}) as { agent?: string; goal?: string };
  if (status.warning) note(status.warning.message);
  if (options.json) return printJson({ taskId: id, agent, taskQueue: run.taskQueue, ...status, result });

  const facts = {
    Task: id,
    State: status.state,
    Agent: agent,
    Goal: goal,
    Queue: run.taskQueue,
    UI: linkTo(server, id),
  };
  const heading = Object.entries(facts).flatMap(([name, fact]) => (fact ? [`${name.padEnd(6)} ${oneLine(fact)}`] : []));
  await print([heading.join('\n'), ...(await sectionsOf(task, status, result))].join('\n\n'));
}
