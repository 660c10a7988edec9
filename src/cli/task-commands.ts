// The commands that steer an open task, one entry each. `--help` loads this file, so heavy imports must stay lazy.

import { type Command, Option } from 'commander';
import type { Task } from '../client/index.js';
import { describeApprovers } from '../core/approvers.js';
import { YnuoError } from '../core/errors.js';
import { isObject } from '../core/json.js';
import type { Plan } from '../core/plan.js';
import { holdsCalls } from '../core/status.js';
import { note } from '../platform/terminal/output.js';
import { oneLine } from '../platform/terminal/text.js';
import { collect, readValue } from './arguments/values.js';
import {
  byOption,
  currentUser,
  readArguments,
  readResolution,
  requestAndValue,
  soleRequest,
} from './arguments/verdicts.js';
import type { Steering, SteeringOptions } from './commands/steer-many.js';
import { declareCommand, onlyOnce } from './declare-command.js';
import { commandLine } from './output/command-line.js';
import type { ConfigOption } from './project/config.js';

/** `--config`, and a command's own options that take a value. */
type Options<Name extends string> = ConfigOption & Partial<Record<Name, string>>;
/** An optional argument. */
type Word = string | undefined;

/** How long `abort` waits for the ending. A write in flight or a long rollback goes on without the command. */
const endTimeout = 4_000;

async function openTask(id: string, options: ConfigOption): Promise<Task> {
  const { connectExisting } = await import('./access/connect.js');
  return (await connectExisting(options)).ynuo.task(id);
}

const filters = ['agent', 'principal', 'session', 'taskQueue'] as const;

/** A command for one task, or for the open tasks that a filter finds. */
function declareSteering(
  action: Steering,
  summary: string,
  steerOne: (task: Task, options: SteeringOptions) => Promise<void>,
): Command {
  return declareCommand(`${action} [task]`, `${summary}; with a filter, for many tasks`)
    .option('--agent <name>', "this agent's open tasks", onlyOnce)
    .option('--principal <id>', "this principal's open tasks", onlyOnce)
    .option('--session <name>', "this session's open tasks", onlyOnce)
    .option('--task-queue <name>', 'the open tasks on this queue')
    .addOption(new Option('--all', 'every open task of the namespace').conflicts([...filters]))
    .option('--yes', "don't ask before steering those")
    .addOption(byOption)
    .action(async (id: Word, options: SteeringOptions) => {
      options.by ??= currentUser();
      const hasFilter = options.all === true || filters.some((name) => options[name] !== undefined);
      if (hasFilter === (id !== undefined)) {
        const choices = '--agent, --principal, --session, --task-queue or --all';
        throw new YnuoError('bad_usage', `Give either the ID of the task to ${action}, or a filter: ${choices}.`);
      }
      if (id !== undefined) return steerOne(await openTask(id, options), options);
      process.exitCode = await (await import('./commands/steer-many.js')).steerMany(action, options);
    });
}

export const taskCommands: Command[] = [
  declareCommand('replan <task> [reason]', "revise a task's unfinished steps")
    .option('--plan <file>', 'steps to put in place of the pending ones')
    .addOption(byOption)
    .action(async (id: string, reason: Word, options: Options<'plan' | 'by'>) => {
      if (!reason?.trim() && options.plan === undefined) {
        throw new YnuoError('bad_usage', 'Give a reason that says what should change, or the new steps with --plan.');
      }
      const { readPlanFile } = await import('../define/plans/plan-file.js');
      const plan = options.plan === undefined ? undefined : await readPlanFile(options.plan);
      if (plan !== undefined && !(isObject(plan) && Array.isArray(plan.steps))) {
        throw new YnuoError('invalid_plan', `${options.plan} is no plan. A plan needs a list of "steps".`);
      }
      const task = await openTask(id, options);
      const replan = (check: boolean): Promise<void> =>
        task.replan(reason ?? '', { plan: plan as Plan | undefined, check, by: options.by ?? currentUser() });
      try {
        await replan(true);
      } catch (error) {
        if (!(error instanceof YnuoError) || ['task_ended', 'unknown_task'].includes(error.code)) throw error;
        if (!['no_worker', 'workers_busy', 'task_stalled'].includes(error.code))
          throw new YnuoError('replan_refused', `The replan was refused. ${error.message}`);
        // The update can no longer take effect, so the signal is no second replan.
        await replan(false);
        return note(`The replan is kept for the next worker. ${error.message}`);
      }
      note(
        `Accepted. It takes effect at the next step boundary, and the outcome is in the record: ${commandLine('show', id)}`,
      );
    }),

  declareCommand('approve <task> [request]', 'let a tool call or a plan go ahead')
    .option('--args <json>', 'all arguments of the call, in place of its own')
    .option('--permission <name>', 'a permission that the approver holds (repeatable)', collect)
    .option('--reason <text>', 'why, for the record and the tool')
    .addOption(byOption)
    .action(async (id: string, given: Word, options: Options<'by' | 'args' | 'reason'> & { permission?: string[] }) => {
      const { by = currentUser(), permission: permissions, reason } = options;
      const args = options.args === undefined ? undefined : readArguments(options.args);
      const { connectExisting } = await import('./access/connect.js');
      const { findStillNeeded } = await import('../client/still-needed.js');
      const { ynuo, records } = await connectExisting(options);
      const task = ynuo.task(id);
      const request = given ?? (await soleRequest(task, 'approval'));
      await task.approve(request, { by, permissions, reason, args });
      const needed = await findStillNeeded(records, id, { id: request, by, args });
      const standing = needed ? `The request is still open. ${describeApprovers(needed)}` : 'The request is closed.';
      const edit = args ? ' If the new arguments need several approvers, a new request asks for the others.' : '';
      note(oneLine(`Approved ${request} as ${by}. ${standing}${edit}`));
    }),

  declareCommand('reject <task> [request]', 'refuse a tool call or a plan')
    .option('--reason <text>', 'why, for the record and the agent')
    .addOption(byOption)
    .action(async (id: string, given: Word, options: Options<'by' | 'reason'>) => {
      const { by = currentUser(), reason } = options;
      const task = await openTask(id, options);
      const request = given ?? (await soleRequest(task, 'approval'));
      await task.reject(request, { by, reason });
      note(`Rejected ${request} as ${by}.`);
    }),

  declareCommand('answer <task> [request] [answer]', "answer a task's question")
    .usage('[options] <task> [request] <answer>')
    .addOption(byOption)
    .action(async (id: string, first: Word, second: Word, options: Options<'by'>) => {
      const [given, text] = requestAndValue('answer', first, second);
      const task = await openTask(id, options);
      const request = given ?? (await soleRequest(task, 'question'));
      if (text === request)
        throw new YnuoError('bad_usage', `${request} is the question's ID. Put the answer after it.`);
      await task.answer(request, readValue(text), { by: options.by ?? currentUser() });
      note(`Answered ${request}.`);
    }),

  declareCommand('resolve <task> [request] [outcome]', 'say what became of a write: happened, absent or skip')
    .usage('[options] <task> [request] <happened|absent|skip>')
    .option('--output <value>', "the call's result, where it happened, as JSON or text")
    .addOption(byOption)
    .action(async (id: string, first: Word, second: Word, options: Options<'by' | 'output'>) => {
      const [given, outcome] = requestAndValue('outcome', first, second);
      const resolution = readResolution(outcome, options.output);
      const task = await openTask(id, options);
      const request = given ?? (await soleRequest(task, 'unknown_outcome'));
      await task.resolve(request, { ...resolution, by: options.by ?? currentUser() });
      note(`Resolved ${request} as ${outcome}.`);
    }),

  declareCommand('emit <task> <event> [value]', 'send a task an outside event, with its value as JSON or text')
    .option('--id <id>', 'the same event and ID again count once')
    .addOption(byOption)
    .action(async (id: string, name: string, value: Word, options: Options<'id' | 'by'>) => {
      const sender = { id: options.id, by: options.by ?? currentUser() };
      await (await openTask(id, options)).emit(name, value === undefined ? null : readValue(value), sender);
      note('Sent. The task keeps it until a step takes it.');
    }),

  declareSteering('pause', 'start no more steps', async (task, { by }) => {
    await task.pause({ by });
    note(`Paused ${task.id}. Calls in flight will finish.`);
  }),

  declareSteering('resume', 'go on after a pause', async (task, { by }) => {
    await task.resume({ by });
    note(`Resumed ${task.id}.`);
  }),

  declareSteering('abort', 'end a task and undo its writes', async (task, { keepWrites, reason, by }) => {
    await task.abort({ rollback: !keepWrites, reason, by });
    const { warning } = await task.status();
    if (warning && !holdsCalls(warning)) return note(`The abort is kept for the next worker. ${warning.message}`);
    const { describeEnding } = await import('./output/result.js');
    const signal = AbortSignal.timeout(endTimeout);
    try {
      note(describeEnding(await task.result({ signal }), { allEffects: false }));
    } catch (error) {
      if (!signal.aborted) throw error;
      const { warning: delay } = await task.status();
      if (delay) note(oneLine(delay.message));
      note(`The task is still settling its writes. For the outcome: ${commandLine('show', task.id)}`);
    }
  })
    .option('--keep-writes', 'undo nothing')
    .option('--reason <text>', 'why, for the result'),
];
