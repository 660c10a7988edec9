// Every command is both an update, whose sender learns of a refusal, and a signal, whose refusal is recorded.
// An update also gets the checks that only a worker can make. A signal skips them, and meets the same rules later.

import {
  type CommandName,
  commandNames,
  endingMessage,
  fieldsOf,
  isCommand,
  prepareCommand,
  refuseSignal,
} from '../commands/commands.js';
import { refusalIfExpired } from '../commands/fields.js';
import { isWellFormed } from '../commands/internal-signals.js';
import type { SlotNotice } from '../contracts/waits.js';
import { applyVerdict } from '../decisions/input-requests.js';
import { noteMessages } from '../decisions/messages.js';
import { applyReport } from '../decisions/orders.js';
import { noteEvents } from '../decisions/outside-events.js';
import { refuseReplan, whyNoPlanner } from '../decisions/replanning.js';
import { type Reason, YnuoError } from '../errors.js';
import { isObject, type Json } from '../json.js';
import { isRecordingResult, type ReplanRequest } from '../machine/state.js';
import { waitingFor } from '../machine/status.js';
import type { OrderReport, Verdict } from '../machine/work.js';
import { wakeBlocks } from './blocks.js';
import { progressOf } from './continuing.js';
import { applySlotNotice } from './slots.js';
import { endedFirst, endMessage, storeOwner } from './storing.js';
import { activityJob, type Task } from './task.js';

interface Update {
  id: string;
  name: string;
  args: unknown[];
}

/** What controllers, sub-agents and resources tell a task. */
const internalSignals: Record<string, (task: Task, payload: never) => void> = {
  'ynuo.report': (task, report: OrderReport) => applyReport(task, report),
  'ynuo.verdict': (task, { id, verdict }: { id: string; verdict: Verdict }) => applyVerdict(task, id, verdict),
  // How many messages the root task has.
  'ynuo.messages': (task, count: number) => task.state.lineage && noteMessages(task, count),
  // The store has new outside events, or has lost a halt or a key.
  'ynuo.events': (task) => {
    noteEvents(task.state);
    wakeBlocks(task.state);
  },
  // Unlike an abort, this lets writes in flight finish.
  'ynuo.stop': (task) =>
    task.end({ status: 'aborted', reason: { code: 'aborted', message: 'Its controller has stopped it.' } }),
  'ynuo.slot': (task, notice: SlotNotice) => applySlotNotice(task, notice),
};

export const signalNames = [...commandNames, ...Object.keys(internalSignals)];

/** For an update's validator, whose refusal leaves no trace in the history. */
export function refusalOfUpdate(task: Task, name: string, args: unknown[], now: number): Reason | undefined {
  if (isRecordingResult(task.state)) return { code: 'task_ended', message: endingMessage(task.state) };
  const checked = refusalIfExpired(args, now) ?? checkCommand(task, name, args, now);
  return typeof checked === 'function' ? undefined : checked;
}

/** Returns the refusal, where the command is malformed or doesn't fit the task's state. */
function checkCommand(task: Task, name: string, args: unknown[], now?: number): YnuoError | (() => void) {
  try {
    return prepareCommand(task, name as CommandName, args, now);
  } catch (error) {
    if (error instanceof YnuoError) return error;
    throw error;
  }
}

export function takeSignal(task: Task, name: string, args: unknown[]): void {
  if (isCommand(name)) {
    const command = checkCommand(task, name, args);
    if (command instanceof YnuoError) refuseSignal(task, name, command);
    else command();
  } else if (isWellFormed(name, args[0])) internalSignals[name]?.(task, args[0] as never);
  else refuseSignal(task, name, new YnuoError('invalid_command', 'It is malformed. Only Ynuo sends this signal.'));
}

export function takeUpdate(task: Task, { id, name, args }: Update): void {
  const update = { id, name, args };
  const fields = name === 'approve' && !(checkCommand(task, name, args) instanceof YnuoError) && fieldsOf(name, args);
  const wait = fields && isObject(fields.args) && waitingFor(task.state).find((open) => open.id === fields.id);
  if (!fields || !wait || wait.kind !== 'approval') return void carryOut(task, update);
  const options = { summary: `Check the arguments of ${wait.tool}`, about: update };
  task.run(`edit ${++task.state.counts.flights}`, checkEdit, { wait, args: fields.args as Json }, options);
}

function carryOut(task: Task, { id, name, args }: Update): void {
  const { state } = task;
  const command = checkCommand(task, name, args);
  if (command instanceof YnuoError) return void task.reply(id, command);
  command();
  const queued = { message: state.inbox, replan: state.replans }[name]?.at(-1);
  if (queued) queued.update = id;
  else state.awaitingStore.push(id);
}

const checkEdit = activityJob<'checkEdit', Update>('checkEdit', {
  // Another verdict may have come while the arguments were checked, and then this one is refused.
  done: (task, _, update) => carryOut(task, update),
  failed: (task, reason, { id }) => task.reply(id, reason),
});

const checkReplan = activityJob<'checkReplan', string>('checkReplan', {
  done: (task, _, update) => endCheck(task, update),
  failed: (task, problem, update) => endCheck(task, update, problem),
});

export const commandJobs = [checkEdit, checkReplan];

/** Tells each sender of an update how it went, as soon as that is known. */
export function answerUpdates(task: Task): void {
  const { state } = task;
  // Before the task has begun, a pause or an event has no store to reach.
  if (!task.isBusy(storeOwner)) for (const id of state.awaitingStore.splice(0)) task.reply(id);
  while (state.closing && !task.isBusy(storeOwner) && state.inbox?.length) endMessage(task, endedFirst);
  for (const request of state.replans.filter(({ update }) => update)) checkQueuedReplan(task, request);
}

/** A replan is checked without waiting for a step boundary, which may be days away. */
function checkQueuedReplan(task: Task, request: ReplanRequest): void {
  const { state } = task;
  const { plan, started, update = '' } = request;
  if (state.ending) return void endCheck(task, update);
  // A caller's plan that is being adopted is checked by that.
  if (!state.begun || (started && plan) || task.isBusy('replan')) return;
  // Its steps may build on a plan that is not there yet.
  const isEarly = !state.plan || state.replans.some((other) => other !== request && (other.plan || other.started));
  const refusal = isEarly || plan || started ? undefined : whyNoPlanner(task);
  if (isEarly || refusal) return void endCheck(task, update, refusal);
  const progress = progressOf(task);
  if (progress) task.run('replan', checkReplan, { ...progress, plan }, { summary: 'Check the replan', about: update });
}

function endCheck(task: Task, update: string, problem?: Reason): void {
  const { state } = task;
  const request = state.replans.find((queued) => queued.update === update);
  // The revision has ended, and has answered.
  if (!request) return;
  request.update = undefined;
  task.reply(update, problem);
  if (!problem || request.started) return;
  state.replans.splice(state.replans.indexOf(request), 1);
  refuseReplan(task, [request], problem);
  task.changed = true;
}
