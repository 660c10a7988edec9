import { resultKey } from '../../core/contracts/common.js';
import { dependenciesOf } from '../../core/plans/references.js';
import { scopeOf, stepInput } from '../core/decisions/activity-inputs.js';
import { finishWork } from '../core/decisions/finishing.js';
import { addWork, stageAfterOpening } from '../core/decisions/scheduling.js';
import { kindOf, type StepKind } from '../core/step-kinds.js';
import { type Finish, type Stage, type Work, workName } from '../core/work.js';
import { reasonOf } from './activities.js';
import { archiveOnce, needsArchiving } from './activity-inputs.js';
import { followOrder, observeOrder, placeOrder } from './agent-step.js';
import { makeCalls, startInstruction, takeTurn } from './instruction-step.js';
import { judge, reflect } from './recovery.js';
import type { Task } from './task.js';
import { makeCall, startTool } from './tool-step.js';
import { awaitAnswer, receiveEvent, sleep, startWait } from './wait-step.js';

const starters: Record<StepKind, (task: Task, work: Work) => Promise<void> | void> = {
  tool: startTool,
  instruction: startInstruction,
  agent: placeOrder,
  wait: startWait,
};

/** Takes one step or item from whatever stage it is in to its finish. */
export async function runWork(task: Task, work: Work): Promise<void> {
  // Lets the caller finish its own change to the state first.
  await Promise.resolve();
  for (;;) {
    await task.waitFor(() => mayAdvance(task, work));
    const { stage } = work;
    if (stage.at === 'completed' || stage.at === 'skipped' || stage.at === 'failed' || stage.at === 'expanded') {
      if (finishWork(task, work, stage) === 'join') void runWork(task, addWork(task, work.stepId, { at: 'join' }));
      return;
    }
    try {
      if (needsArchiving(task, resultsNeeded(task, work))) await archiveOnce(task);
      await advance(task, work, stage);
    } catch (error) {
      const reason = reasonOf(error);
      work.stage = { at: 'failed', reason, final: reason.code.startsWith('model_') };
    }
    task.changed = true;
  }
}

/** An order is followed even while the task is paused or ending, since its sub-agent has to be told. */
function mayAdvance(task: Task, work: Work): boolean {
  const { at } = work.stage;
  if (at === 'order') return !task.continuingAsNew && !task.closing;
  const finished = at === 'completed' || at === 'skipped' || at === 'failed';
  if (finished) return task.state.phase === 'executing' && task.state.works.includes(work);
  return task.mayRun(work);
}

/** Each of these leaves the next stage in `work.stage`. */
function advance(task: Task, work: Work, stage: Exclude<Stage, Finish>): Promise<void> {
  switch (stage.at) {
    case 'open':
      return open(task, work);
    case 'start':
      return start(task, work);
    case 'join':
      return join(task, work);
    case 'call':
      return makeCall(task, work, stage.call);
    case 'turn':
      return takeTurn(task, work);
    case 'calls':
      return makeCalls(task, work, stage.calls);
    case 'sleep':
      return sleep(work, stage.until);
    case 'event':
      return receiveEvent(task, work, stage.wait);
    case 'ask':
      return awaitAnswer(task, work, stage);
    case 'order':
      return followOrder(task, work, stage.order);
    case 'observe':
      return observeOrder(task, work, stage);
    case 'judge':
      return judge(task, work, stage);
    case 'reflect':
      return reflect(task, work, stage.trouble);
  }
}

/** The keys of the results that the work's next activity will be sent. */
function resultsNeeded(task: Task, { stepId, stage }: Work): string[] {
  const { step, items } = task.schedule.record(stepId);
  if (stage.at === 'join') return Array.from({ length: items?.total ?? 0 }, (_, item) => resultKey(stepId, item));
  return stage.at === 'open' || stage.at === 'start' ? dependenciesOf(step).map((id) => resultKey(id)) : [];
}

async function open(task: Task, work: Work): Promise<void> {
  const opened = await task.runWhenActive('openStep', stepInput(task, work), { summary: `${workName(work)}: open` });
  work.stage = stageAfterOpening(task, work, opened);
}

async function start(task: Task, work: Work): Promise<void> {
  const starting = starters[kindOf(task.schedule.record(work.stepId).step)](task, work);
  // An await where none is needed would change the order of activities, which recorded histories rely on.
  if (starting) await starting;
}

async function join(task: Task, work: Work): Promise<void> {
  const { stepId } = work;
  const items = task.schedule.record(stepId).items?.total ?? 0;
  const keys = resultsNeeded(task, work);
  const input = { stepId, items, scope: scopeOf(task, keys) };
  const value = await task.runWhenActive('joinItems', input, { summary: `${stepId}: join` });
  for (const key of keys) delete task.state.values[key];
  work.stage = { at: 'completed', value };
}
