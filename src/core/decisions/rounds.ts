// A group's rounds. Its steps count as running from the first round to the last, as a `forEach` step does, and their
// `turn` says how far each has come in the present round.
import type { Round } from '../contracts/activities.js';
import { resultKey, type Value } from '../contracts/common.js';
import { type StepRecord, setValue } from '../machine/state.js';
import type { Stage, Work } from '../machine/work.js';
import { memberIds, stepsWithin } from '../plans/groups.js';
import type { TaskMachine } from './task-machine.js';

const nothing: Value = { inline: null };

export function recordsWithin({ schedule }: TaskMachine, { step }: StepRecord): StepRecord[] {
  return stepsWithin(step, (id) => schedule.record(id).step).map((id) => schedule.record(id));
}

/** Items are counted on through all rounds of the groups around, so that each call has a request ID of its own. */
export function currentItem({ firstItem = 0, items }: StepRecord): number {
  return firstItem + (items?.next ?? 1) - 1;
}

export function stageAfterRound(task: TaskMachine, { stepId }: Work, round: Round): Stage {
  const { state, schedule } = task;
  const record = schedule.record(stepId);
  const within = recordsWithin(task, record);
  if (round.skip) {
    for (const { step } of within) setValue(state, resultKey(step.id), nothing);
    return { at: 'skipped' };
  }
  if (round.results) state.values[resultKey(stepId, currentItem(record))] = round.results;
  setValue(state, resultKey(stepId), round.value);
  const { index, total } = round;
  record.items = { total, next: round.isOver ? index : index + 1, done: index, skipped: [] };
  if (round.isOver) return { at: 'join', value: round.value };

  for (const member of within.filter(({ status }) => status === 'pending')) {
    member.status = 'running';
    state.logged.steps.push([member.step.id, '']);
  }
  for (const member of memberIds(record.step).map((id) => schedule.record(id))) {
    member.firstItem = (member.firstItem ?? 0) + (member.items?.total ?? 0);
    Object.assign(member, { turn: 'pending', items: undefined });
  }
  schedule.beginRound(stepId);
  return { at: 'expanded' };
}

/** Returns whether that was the last step of the round. */
export function endTurn(task: TaskMachine, record: StepRecord, value: Value | undefined): boolean {
  const { schedule } = task;
  const { id, group = '' } = record.step;
  setValue(task.state, resultKey(id), value ?? nothing);
  record.turn = value ? 'completed' : 'skipped';
  record.hasRun ||= value !== undefined || undefined;
  schedule.release(id);
  return memberIds(schedule.record(group).step).every((member) => {
    const { turn } = schedule.record(member);
    return turn === 'completed' || turn === 'skipped';
  });
}
