// `pause`, `resume` and `abort` with a filter: lists the tasks, asks, and then steers just those.
import { inParallel } from '../../client/in-parallel.js';
import type { Task, TaskSummary } from '../../client/index.js';
import { aboutTask, type FoundTask, type Records } from '../../client/records.js';
import { hasCode, messageOf, YnuoError } from '../../core/errors.js';
import type { Effect } from '../../core/task.js';
import { note, print } from '../../platform/terminal/output.js';
import { canPrompt, prompt } from '../../platform/terminal/prompt.js';
import { oneLine } from '../../platform/terminal/text.js';
import { type CliContext, connectExisting } from '../access/connect.js';
import { commandLine } from '../output/command-line.js';
import { describeEffect } from '../output/result.js';
import type { ConfigOption } from '../project/config.js';
import { describeTasks } from './list.js';

export interface SteeringOptions extends ConfigOption {
  agent?: string;
  principal?: string;
  session?: string;
  taskQueue?: string;
  all?: boolean;
  yes?: boolean;
  keepWrites?: boolean;
  reason?: string;
  by?: string;
}

export type Steering = 'pause' | 'resume' | 'abort';

const tasksAtOnce = 10;
const doneWords: Record<Steering, string> = { pause: 'Paused', resume: 'Resumed', abort: 'Sent the abort to' };

function countTasks(count: number): string {
  return `${count} task${count === 1 ? '' : 's'}`;
}

/** Returns the exit status. */
export async function steerMany(action: Steering, options: SteeringOptions): Promise<number> {
  const context = await connectExisting(options, options.taskQueue);
  const rollback = action === 'abort' && !options.keepWrites;
  const targets = await findTargets(context, action, options);
  if (targets.size === 0) {
    note(`No open task matches and is there to ${action}.`);
    return 0;
  }
  const tasks = [...targets.keys()];
  note(describeTasks(tasks));
  if (rollback) note(await describeUndos(context.records, [...targets.values()]));
  else if (action === 'abort') note('Their writes stay in force.');
  if (!options.yes) await confirm(`${action} ${countTasks(tasks.length)}`);

  const { reason, by } = options;
  const steer = (task: Task): Promise<void> =>
    action === 'abort' ? task.abort({ rollback, reason, by }) : task[action]({ by });
  const counts = { done: 0, ended: 0, changed: 0, failed: 0 };
  await inParallel(tasks, tasksAtOnce, async ({ id }) => {
    try {
      await steer(context.ynuo.task(id));
      counts.done += 1;
    } catch (error) {
      const outcome = hasCode(error, 'task_ended') ? 'ended' : hasCode(error, 'wrong_state') ? 'changed' : 'failed';
      counts[outcome] += 1;
      if (outcome === 'failed') note(oneLine(`${id}: ${messageOf(error)}`));
    }
  });
  const report = [
    `${doneWords[action]} ${countTasks(counts.done)}.`,
    counts.ended > 0 && `${counts.ended} had ended, or begun to.`,
    counts.changed > 0 && `${counts.changed} had been ${action}d already.`,
    counts.failed > 0 && `${counts.failed} could not be reached. Run the command again for those.`,
  ];
  await print(report.filter(Boolean).join(' '));
  if (action === 'abort') note(`Each ends once a worker has settled its writes. To see: ${commandLine('list')}`);
  return counts.failed > 0 ? 1 : 0;
}

/** In the order of the list. That can lag behind, so each task is also looked at. */
async function findTargets(
  { ynuo, records }: CliContext,
  action: Steering,
  { agent, principal, session, taskQueue }: SteeringOptions,
): Promise<Map<TaskSummary, FoundTask>> {
  const listed: TaskSummary[] = [];
  for await (const task of ynuo.list({ open: true, agent, principal, session, taskQueue })) listed.push(task);
  const latest = new Map<string, FoundTask>();
  await inParallel(listed, tasksAtOnce, async ({ id }) => latest.set(id, await records.find(id)));
  const targets = new Map<TaskSummary, FoundTask>();
  for (const task of listed) {
    const found = latest.get(task.id) as FoundTask;
    const { state, isOpen } = aboutTask(found);
    if (isOpen && (action === 'abort' || (state === 'paused') === (action === 'resume')))
      targets.set({ ...task, state }, found);
  }
  return targets;
}

async function describeUndos(records: Records, tasks: FoundTask[]): Promise<string> {
  const lines = new Map<FoundTask, string[]>();
  await inParallel(tasks, tasksAtOnce, async (task) => lines.set(task, await undosOf(records, task)));
  const listed = tasks.flatMap((task) => {
    const own = lines.get(task) ?? [];
    return own.length > 0 ? [oneLine(task.ref.taskId), ...own] : [];
  });
  return listed.length > 0
    ? ['The rollback will try to undo these writes, and any that are made meanwhile:', ...listed].join('\n')
    : 'They have no write in force so far.';
}

async function undosOf(records: Records, task: FoundTask): Promise<string[]> {
  // What another task has made is not this one's to undo.
  const isInForce = ({ status, reused }: Effect): boolean => status !== 'undone' && !reused;
  try {
    const { effects = [], effectsOmitted } = (await (await records.of(task))('readResult', task.ref)) ?? {};
    return [
      ...effects.filter(isInForce).map(describeEffect),
      ...(effectsOmitted ? [`  and up to ${effectsOmitted} more`] : []),
    ];
  } catch (error) {
    // An abort needs neither a worker nor the store.
    if (!(await records.isUnreachable(error))) throw error;
    return [`  Its writes could not be read. ${oneLine(messageOf(error))}`];
  }
}

async function confirm(deed: string): Promise<void> {
  if (!canPrompt())
    throw new YnuoError(
      'not_confirmed',
      `Nothing was touched, since there is no terminal to ask on. Add --yes to ${deed}.`,
    );
  if (!/^y(es)?$/i.test((await prompt(`Really ${deed}? [yes/no] `)) ?? ''))
    throw new YnuoError('not_confirmed', 'Nothing was touched.');
}
