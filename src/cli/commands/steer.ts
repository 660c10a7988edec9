// The commands that steer open tasks: replan, emit, pause, resume and abort.

import type { Task, TaskSummary } from '../../client/index.js';
import { aboutTask, type FoundTask, type Records } from '../../client/reads/records.js';
import { inParallel } from '../../client/temporal/in-parallel.js';
import { hasCode, messageOf, YnuoError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { holdsCalls } from '../../core/machine/status.js';
import type { Plan } from '../../core/plans/plan.js';
import type { Effect } from '../../core/task.js';
import { note, print } from '../../platform/terminal/output.js';
import { canPrompt, confirm } from '../../platform/terminal/prompt.js';
import { oneLine } from '../../platform/terminal/text.js';
import { pluralise } from '../../report/format.js';
import { type CliContext, connectExisting } from '../access/connect.js';
import { readValue } from '../arguments/values.js';
import { commandLine } from '../output/command-line.js';
import { describeEffect, describeEnding } from '../output/task.js';
import type { ConfigOption } from '../project/config.js';
import { describeTasks } from './lists.js';

interface SteeringOptions extends ConfigOption {
  agent?: string;
  principal?: string;
  session?: string;
  taskQueue?: string;
  all?: boolean;
  yes?: boolean;
  keepWrites?: boolean;
  reason?: string;
  by: string;
}

type Steering = 'pause' | 'resume' | 'abort';
type Sender = ConfigOption & { by: string };

const tasksAtOnce = 10;
/** How long `abort` waits for the ending. A write in flight or a long rollback goes on without the command. */
const endTimeout = 4_000;
const doneWords: Record<Steering, string> = { pause: 'Paused', resume: 'Resumed', abort: 'Sent the abort to' };

export async function replan(
  id: string,
  reason: string | undefined,
  options: Sender & { plan?: string },
): Promise<void> {
  if (!reason?.trim() && options.plan === undefined) {
    throw new YnuoError('bad_usage', 'Give a reason that says what should change, or the new steps with --plan.');
  }
  const { readPlanFile } = await import('../../define/plans/plan-file.js');
  const plan = options.plan === undefined ? undefined : await readPlanFile(options.plan);
  if (plan !== undefined && !(isObject(plan) && Array.isArray(plan.steps))) {
    throw new YnuoError('invalid_plan', `${options.plan} is no plan. A plan needs a list of "steps".`);
  }
  const task = await openTask(id, options);
  const send = (check: boolean): Promise<void> =>
    task.replan(reason ?? '', { plan: plan as Plan | undefined, check, by: options.by });
  try {
    await send(true);
  } catch (error) {
    if (!(error instanceof YnuoError) || ['task_ended', 'unknown_task'].includes(error.code)) throw error;
    if (!['no_worker', 'workers_busy', 'task_stalled'].includes(error.code))
      throw new YnuoError('replan_refused', `The replan was refused. ${error.message}`);
    // The update can no longer take effect, so the signal is no second replan.
    await send(false);
    return note(`The replan is kept for the next worker. ${error.message}`);
  }
  note(
    `Accepted. It takes effect at the next step boundary, and the outcome is in the record: ${commandLine('show', id)}`,
  );
}

export async function emit(
  id: string,
  name: string,
  value: string | undefined,
  options: Sender & { id?: string },
): Promise<void> {
  const task = await openTask(id, options);
  await task.emit(name, value === undefined ? null : readValue(value), { id: options.id, by: options.by });
  note('Sent. The task keeps it until a step takes it.');
}

export const pause = steering('pause', async (task, { by }) => {
  await task.pause({ by });
  note(`Paused ${task.id}. Calls in flight will finish.`);
});

export const resume = steering('resume', async (task, { by }) => {
  await task.resume({ by });
  note(`Resumed ${task.id}.`);
});

export const abort = steering('abort', async (task, { keepWrites, reason, by }) => {
  await task.abort({ rollback: !keepWrites, reason, by });
  const { warning } = await task.status();
  if (warning && !holdsCalls(warning)) return note(`The abort is kept for the next worker. ${warning.message}`);
  const signal = AbortSignal.timeout(endTimeout);
  try {
    note(describeEnding(await task.result({ signal }), { allEffects: false }));
  } catch (error) {
    if (!signal.aborted) throw error;
    const { warning: delay } = await task.status();
    if (delay) note(oneLine(delay.message));
    note(`The task is still settling its writes. For the outcome: ${commandLine('show', task.id)}`);
  }
});

async function openTask(id: string, options: ConfigOption): Promise<Task> {
  return (await connectExisting(options)).ynuo.task(id);
}

/** A command for one task, or for the open tasks that a filter finds. */
function steering(action: Steering, steerOne: (task: Task, options: SteeringOptions) => Promise<void>) {
  return async (id: string | undefined, options: SteeringOptions): Promise<unknown> => {
    const { all, agent, principal, session, taskQueue } = options;
    const hasFilter = (all ?? agent ?? principal ?? session ?? taskQueue) !== undefined;
    if (hasFilter === (id !== undefined)) {
      const choices = '--agent, --principal, --session, --task-queue or --all';
      throw new YnuoError('bad_usage', `Give either the ID of the task to ${action}, or a filter: ${choices}.`);
    }
    return id === undefined ? steerMany(action, options) : steerOne(await openTask(id, options), options);
  };
}

/** Lists the tasks, asks, and then steers just those. Returns the exit status. */
async function steerMany(action: Steering, options: SteeringOptions): Promise<number> {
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
  if (!options.yes) await requireConfirmation(`${action} ${pluralise(tasks.length, 'task')}`);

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
    `${doneWords[action]} ${pluralise(counts.done, 'task')}.`,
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

async function requireConfirmation(deed: string): Promise<void> {
  if (!canPrompt())
    throw new YnuoError(
      'not_confirmed',
      `Nothing was touched, since there is no terminal to ask on. Add --yes to ${deed}.`,
    );
  if (!(await confirm(`Really ${deed}?`))) throw new YnuoError('not_confirmed', 'Nothing was touched.');
}
