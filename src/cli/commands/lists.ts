// `list` and `waiting`.
import type { TaskSummary } from '../../client/index.js';
import { isPolled, noWorkerError } from '../../client/temporal/workers.js';
import { describeApprovers } from '../../core/approvers.js';
import { asText, clip } from '../../core/json.js';
import type { OpenWait } from '../../core/task.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { connectExisting } from '../access/connect.js';
import { checkCount, readLabels } from '../arguments/values.js';
import { commandLine } from '../output/command-line.js';
import { tableOf, toSeconds } from '../output/tables.js';
import type { ConfigOption } from '../project/config.js';

interface ListOptions extends ConfigOption {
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
  const cellsOf = ({ id, state, agent = '', principal = '', startedAt, goal = '', labels = {} }: TaskSummary) => {
    const pairs = Object.entries(labels).map((label) => label.join('='));
    return [id, state, agent, clip(principal, 40), toSeconds(startedAt), clip(pairs.join(' '), 60), clip(goal, 60)];
  };
  const heading = ['ID', 'STATE', 'AGENT', 'PRINCIPAL', 'STARTED', 'LABELS', 'GOAL'];
  return tableOf([heading, ...tasks.map(cellsOf)], { optional: ['PRINCIPAL', 'LABELS'] });
}

export async function list(options: ListOptions): Promise<void> {
  const { open, principal, agent, session, label, dryRun, after, taskQueue, count } = options;
  checkCount('--count', count);
  const { ynuo, temporal } = await connectExisting(options);
  const labels = readLabels(label);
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

async function firstOf<T>(all: AsyncIterable<T>, count: number): Promise<{ items: T[]; hasMore: boolean }> {
  const items: T[] = [];
  for await (const item of all) {
    if (items.length === count) return { items, hasMore: true };
    items.push(item);
  }
  return { items, hasMore: false };
}

interface WaitingOptions extends ConfigOption {
  agent?: string;
  principal?: string;
  taskQueue?: string;
  count: number;
  json?: boolean;
}

function subjectOf(wait: OpenWait): string {
  if (wait.kind === 'question') return wait.question;
  return wait.kind === 'plan' ? wait.message : `${wait.tool} ${wait.args === undefined ? '…' : asText(wait.args)}`;
}

function cellsOf(wait: OpenWait): string[] {
  const { rootTaskId, id, kind, agent = '', principal = '' } = wait;
  const approvers = wait.kind === 'approval' && wait.approvers ? describeApprovers(wait.approvers) : '';
  return [rootTaskId, id, kind, agent, principal, clip(subjectOf(wait), 60), approvers];
}

function describeWaits(waits: OpenWait[]): string {
  const heading = ['TASK', 'REQUEST', 'KIND', 'AGENT', 'PRINCIPAL', 'ABOUT', 'APPROVERS'];
  return tableOf([heading, ...waits.map(cellsOf)], { optional: ['APPROVERS'] });
}

export async function waiting(options: WaitingOptions): Promise<void> {
  const { agent, principal, taskQueue, count } = options;
  checkCount('--count', count);
  const { ynuo } = await connectExisting(options);
  const { items: waits, hasMore } = await firstOf(ynuo.waiting({ agent, principal, taskQueue }), count);
  if (options.json) await printJson(waits);
  else if (waits.length === 0) note('Nothing waits for a person.');
  else {
    await print(describeWaits(waits));
    note(`To read a request whole before you settle it: ${commandLine('show', 'TASK')}`);
  }
  if (hasMore) note(`These are the first ${count}. --count shows more.`);
}
