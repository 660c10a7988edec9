import { resultKey } from '../core/contracts/values.js';
import { dependenciesOf } from '../core/references.js';
import { passSkippedItems, type StepRecord } from '../core/state.js';
import { kindOf } from '../core/step-kinds.js';
import { type Finish, nameOf, type Stage, type Work } from '../core/work.js';
import { reasonOf } from './activities.js';
import { scopeOf, stepInput } from './activity-inputs.js';
import { followOrder, observeOrder, placeOrder } from './agent-step.js';
import { finish } from './finishing.js';
import { makeCalls, takeTurn } from './instruction-step.js';
import { judge, reflect } from './recovery.js';
import type { Task } from './task.js';
import { waitUntil } from './time.js';
import { makeCall } from './tool-step.js';
import { awaitAnswer, startWait } from './wait-step.js';

export function startWork(task: Task, stepId: string, stage: Stage, item?: number): void {
  const { step, taint } = task.schedule.record(stepId);
  const untrusted =
    task.state.planUntrusted ||
    (stage.at === 'join' && taint) ||
    dependenciesOf(step).some((id) => task.schedule.record(id).taint);
  const work: Work = { stepId, item, stage, startedAt: Date.now(), failures: 0, tries: 0, deviations: [] };
  if (untrusted) work.untrusted = true;
  task.state.works.push(work);
  void runWork(task, work);
}

/** Takes one step or item from whatever stage it is in to its finish. */
export async function runWork(task: Task, work: Work): Promise<void> {
  // Lets the caller finish its own change to the state first.
  await Promise.resolve();
  for (;;) {
    await task.until(() => mayAdvance(task, work));
    const { stage } = work;
    if (stage.at === 'completed' || stage.at === 'skipped' || stage.at === 'failed' || stage.at === 'expanded') {
      if (finish(task, work, stage) === 'join') startWork(task, work.stepId, { at: 'join' });
      return;
    }
    try {
      await advance(task, work, stage);
    } catch (error) {
      work.stage = { at: 'failed', reason: reasonOf(error), final: reasonOf(error).code.startsWith('model_') };
    }
    task.changed = true;
  }
}

/** An order is followed even while the task is paused or ending, since its executor has to be told. */
function mayAdvance(task: Task, work: Work): boolean {
  const { at } = work.stage;
  if (at === 'order') return !task.draining && !task.closing;
  const finished = at === 'completed' || at === 'skipped' || at === 'failed';
  if (finished) return task.state.phase === 'executing' && task.state.works.includes(work);
  return task.mayAct(work);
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

async function open(task: Task, work: Work): Promise<void> {
  const opened = await task.act('openStep', stepInput(task, work), { summary: `${nameOf(work)}: open` });
  const record = task.schedule.record(work.stepId);
  if (opened.skip) work.stage = { at: 'skipped' };
  else if (opened.items === undefined) work.stage = { at: 'start' };
  else if (opened.items === 0) work.stage = { at: 'completed', value: { inline: [] } };
  else {
    const spent = kindOf(record.step) === 'instruction' && task.spendIteration(`run step "${work.stepId}"`);
    work.stage = spent ? { at: 'failed', reason: spent } : expand(record, opened.items, opened.skipped ?? []);
  }
}

function expand(record: StepRecord, total: number, skipped: number[]): Stage {
  record.items = { total, next: 0, done: 0, skipped: skipped.toReversed() };
  passSkippedItems(record.items);
  return record.items.done === total ? { at: 'join' } : { at: 'expanded' };
}

async function start(task: Task, work: Work): Promise<void> {
  const { step } = task.schedule.record(work.stepId);
  if ('tool' in step) {
    work.stage = { at: 'call', call: { tool: step.tool, position: '', decision: 'plan' } };
  } else if ('agent' in step) {
    await placeOrder(task, work);
  } else if ('wait' in step) {
    await startWait(task, work);
  } else {
    const spent = work.item === undefined && task.spendIteration(`run step "${step.id}"`);
    work.stage = spent ? { at: 'failed', reason: spent } : { at: 'turn' };
  }
}

async function sleep(work: Work, until: number): Promise<void> {
  await waitUntil(until);
  work.stage = { at: 'completed', value: { inline: null } };
}

async function join(task: Task, work: Work): Promise<void> {
  const { stepId } = work;
  const items = task.schedule.record(stepId).items?.total ?? 0;
  const keys = Array.from({ length: items }, (_, item) => resultKey(stepId, item));
  const value = await task.act(
    'joinItems',
    { stepId, items, scope: scopeOf(task, keys) },
    { summary: `${stepId}: join` },
  );
  for (const key of keys) delete task.state.values[key];
  work.stage = { at: 'completed', value };
}
