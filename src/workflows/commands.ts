import { ApplicationFailure, defineSignal, defineUpdate, setHandler } from '@temporalio/workflow';
import { withCommand } from '../core/command-rate.js';
import { type Command, commandNames, isRated, readCommand } from '../core/commands.js';
import { YnuoError } from '../core/errors.js';
import { asText, clip } from '../core/json.js';
import { ceilings } from '../core/limits.js';
import { statusOf } from '../core/status.js';
import { promptsOf, type Verdict, waitsOfOrder } from '../core/work.js';
import { reportSignal, slotSignal, statusQuery, stopSignal, verdictSignal } from './messages.js';
import { takeNotice } from './slots.js';
import { openOrders, takeReport } from './sub-agents.js';
import type { Task } from './task.js';

/** Every command is an update, which is refused to its sender at once, and a signal, which is refused in the record. */
export function acceptCommands(task: Task): void {
  setHandler(statusQuery, () => statusOf(task.state));
  for (const name of commandNames) {
    const read = (args: unknown[]): Command => readCommand(task.state, name, args, Date.now());
    setHandler(
      defineUpdate<void, unknown[]>(name),
      (...args) =>
        obey(
          task,
          asFailure(() => read(args)),
        ),
      {
        validator: (...args: unknown[]) => void asFailure(() => read(args)),
      },
    );
    setHandler(defineSignal<unknown[]>(name), (...args) => {
      try {
        obey(task, read(args));
      } catch (error) {
        if (!(error instanceof YnuoError)) throw error;
        // Of a flood, the record keeps only the start.
        if (countCommand(task) > ceilings.commandsPerMinute + 1) return;
        task.note('refused', `The ${name} signal was refused. ${error.message}`, { data: { code: error.code } });
      }
    });
  }
  setHandler(verdictSignal, ({ id, verdict }) => settle(task, id, verdict));
  setHandler(stopSignal, () =>
    task.end({ status: 'aborted', reason: { code: 'aborted', message: 'Its controller has failed.' } }),
  );
  setHandler(reportSignal, (report) => takeReport(task, report));
  setHandler(slotSignal, (notice) => takeNotice(task, notice));
}

function asFailure<T>(action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw error instanceof YnuoError ? ApplicationFailure.nonRetryable(error.message, error.code) : error;
  }
}

function countCommand({ state }: Task): number {
  state.commandRate = withCommand(state.commandRate, Date.now());
  return state.commandRate.count;
}

function obey(task: Task, command: Command): void {
  if (isRated(command.name)) countCommand(task);
  task.changed = true;
  switch (command.name) {
    case 'replan':
      task.note('replan', `A replan was asked for: ${command.reason}`);
      task.state.replans.push({ cause: 'signal', reason: command.reason, plan: command.plan });
      return;
    case 'pause':
    case 'resume':
      task.state.paused = command.name === 'pause';
      return;
    case 'abort':
      task.abort(command.reason, command.rollback);
      return;
    case 'verdict':
      settle(task, command.id, command.verdict);
  }
}

/** Gives a verdict to the request that it names, here or in a sub-agent. */
function settle(task: Task, id: string, verdict: Verdict): void {
  const { state } = task;
  const prompt = [state.prompt, ...state.works.flatMap(promptsOf)].find(
    (open) => open?.wait.id === id && !open.verdict,
  );
  task.changed = true;
  if (!prompt) {
    openOrders(task)
      .find((order) => waitsOfOrder(order).some((wait) => wait.id === id))
      ?.verdicts.push({ id, verdict });
    return;
  }
  prompt.verdict = verdict;
  const { type, detail } = describe(verdict);
  const data = { id, by: verdict.by ?? null, ...(detail && { detail: clip(detail, 1_000) }) };
  task.note(type, `${verdict.by ?? 'A person'} ${type} ${id}${detail ? `: ${detail}` : '.'}`, {
    stepId: prompt.wait.stepId,
    data,
  });
}

function describe(verdict: Verdict): { type: string; detail?: string } {
  if (verdict.kind === 'approval') return { type: verdict.approved ? 'approved' : 'rejected', detail: verdict.reason };
  if (verdict.kind === 'question') return { type: 'answered', detail: asText(verdict.value) };
  return { type: 'resolved', detail: verdict.resolution.outcome };
}
