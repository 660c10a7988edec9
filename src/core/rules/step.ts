// A task's one state machine. An input changes the state, and then the rules run until none has anything left to do.

import { type Command, type Event, type Input, type Machine, timerFor } from '../machine/machine.js';
import { isRecordingResult, type State } from '../machine/state.js';
import { blockJobs, checkBlocks } from './blocks.js';
import { callJobs } from './calls.js';
import { close, closingJobs, noteHookEnd, stopWork } from './closing.js';
import { answerUpdates, commandJobs, takeSignal, takeUpdate } from './commands.js';
import { archivingJobs, continueAsNew, drainIfLong, noteHistory } from './continuing.js';
import { finalize, finalizingJobs } from './finalizing.js';
import { announceWaits, hookJobs } from './hooks.js';
import { batchJobs, startBatch } from './local-calls.js';
import { flushLog, logJobs, logProgress, noteReset } from './logging.js';
import { noteChildEnd, orderJobs } from './orders.js';
import { deliverEvents, eventJobs } from './outside-events.js';
import { begin, enforceDeadline, plan, planningJobs, takePlanVerdict } from './planning.js';
import { rehearse } from './rehearsing.js';
import { replanningJobs, revise } from './replanning.js';
import { followLifecycle, informController, publish, reportingJobs } from './reporting.js';
import { review, reviewJobs } from './reviewing.js';
import { rollbackJobs } from './rollback.js';
import { execute } from './scheduling.js';
import { slotJobs } from './slots.js';
import { storeCommands, storingJobs } from './storing.js';
import { type Job, ownerOf, Task } from './task.js';
import { advanceWork, finishWorks, workJobs } from './work.js';

/** In the order in which they run. Whatever can stop work comes before whatever starts it. */
const rules = [
  enforceDeadline,
  takePlanVerdict,
  finishWorks,
  drainIfLong,
  storeCommands,
  plan,
  execute,
  revise,
  review,
  rehearse,
  advanceWork,
  deliverEvents,
  checkBlocks,
  finalize,
  announceWaits,
  stopWork,
];

/** These tell others of the state, so they run once it stands. */
const reports = [followLifecycle, logProgress, informController, flushLog, publish, continueAsNew];

const jobs = new Map<string, Job>(
  [
    ...[archivingJobs, batchJobs, callJobs, closingJobs, commandJobs, eventJobs, finalizingJobs, hookJobs, logJobs],
    ...[orderJobs, planningJobs, replanningJobs, reportingJobs, reviewJobs, rollbackJobs, slotJobs, storingJobs],
    ...[blockJobs, workJobs],
  ].flatMap((list: Job[]) => list.map((job): [string, Job] => [job.name, job])),
);

/** A `Task` has only indexes that follow from its state. They are kept, since a plan may have 10,000 steps. */
const tasks = new WeakMap<State, Task>();

export function taskOf(state: State): Task {
  const task = tasks.get(state) ?? new Task(state);
  tasks.set(state, task);
  return task;
}

export function step(state: State, input: Input): Command[] {
  if (state.closing?.at === 'ended') return [];
  const task = taskOf(state);
  Object.assign(task, { commands: [], carriers: [], isSync: input.type === 'sync', wantsSync: false });
  state.now = Math.max(state.now, input.at);
  take(task, input);
  if (input.more) return task.commands;

  do {
    task.changed = false;
    task.wakeAt = Number.POSITIVE_INFINITY;
    if (!state.begun) begin(task);
    else if (!isRecordingResult(state)) for (const rule of rules) rule(task);
    if (!task.changed) answerUpdates(task);
    retryLocalActivities(task);
    if (!task.changed) close(task);
  } while (task.changed);
  for (const report of reports) report(task);

  const { commands } = task;
  const last = commands.findIndex(({ type }) => type === 'end' || type === 'continue');
  if (last >= 0) return [...commands.toSpliced(last, 1), commands[last] as Command];
  return [...commands, ...timerFor(state.timers, task.wakeAt), ...(task.wantsSync ? [{ type: 'sync' } as const] : [])];
}

function take(task: Task, input: Input): void {
  const { state } = task;
  if (input.type === 'result' || input.type === 'failure') land(task, input);
  else if (input.type === 'signal') takeSignal(task, input.name, input.args);
  else if (input.type === 'update') takeUpdate(task, input);
  else if (input.type === 'reset') noteReset(task);
  else if (input.type === 'start') {
    const ofEarlierRun = { continuing: undefined, cancelled: undefined, batch: undefined, published: undefined };
    Object.assign(state, { ...ofEarlierRun, run: input.run, timers: [] });
    if (input.run.isReset || !state.baseRunId) state.baseRunId = input.run.runId;
  } else if (input.type === 'cancel') {
    // A task that has ended as aborted asks for this itself.
    const data = { command: 'abort', by: null, rollback: true } as const;
    if (!state.closing) task.log('command', 'Somebody cancelled the workflow.', { data });
    state.cancelled = true;
    task.abort('The workflow was cancelled.');
  } else if (input.type === 'timer') {
    state.now = Math.max(state.now, input.due);
    state.timers = state.timers.filter((due) => due !== input.due);
  } else if (input.type === 'child_ended') {
    noteHookEnd(task, input.workflowId);
    if (input.failed) noteChildEnd(task, input.workflowId);
  } else {
    // An update is in the history only once its workflow task is, and a second try may group signals otherwise.
    state.unrecorded = true;
    noteHistory(task, input.history);
  }
}

function land(task: Task, outcome: Input & { type: 'result' | 'failure' }): void {
  const { state } = task;
  const owner = ownerOf(outcome.id);
  const flight = state.flights[owner];
  if (flight?.id !== outcome.id) throw new Error(`"${outcome.id}" has ended, but was not in flight.`);
  if (outcome.type === 'failure' && flight.local && !flight.cancelled && outcome.retryAfter !== undefined) {
    flight.retryAt = state.now + outcome.retryAfter;
    return;
  }
  if (flight.isActivity && !flight.local && outcome.type === 'result') startBatch(task);
  const job = jobs.get(flight.job) as Job;
  task.land(owner, { isLogged: outcome.type === 'result' || job.activity === 'recordEvents' });
  if (outcome.type === 'result' && outcome.receipt?.mark) task.addMarks([outcome.receipt.mark]);
  if (outcome.type === 'failure' && outcome.reason.code === 'store_restored') task.fail(outcome.reason);
  if (outcome.type === 'result') job.done?.(task, outcome.result, flight.about);
  else job.failed?.(task, outcome.reason, flight.about, flight.cancelled === true);
}

/** Retries need what an ordinary activity has: any worker, and a place in `status()`. */
function retryLocalActivities(task: Task): void {
  for (const flight of task.localFlights) {
    if (!flight.local || flight.retryAt === undefined || !task.hasReached(flight.retryAt)) continue;
    task.commands.push({ ...flight.local, local: false });
    Object.assign(flight, { local: undefined, retryAt: undefined });
  }
}

const stoppingSignals = ['pause', 'abort', 'replan', 'message', 'ynuo.stop', 'ynuo.messages'];

/** A timer may be the deadline's. */
function mayStopWork(event: Event): boolean {
  return 'name' in event ? stoppingSignals.includes(event.name) : event.type === 'cancel' || event.type === 'timer';
}

export const taskMachine: Machine<State> = { step, mayStopWork };
