// What the rules at a call need to know of the plan around it.

import type { CallRequest, GuardedStep, Guards } from '../contracts/calls.js';
import type { ForStep, ForTask } from '../contracts/common.js';
import { isObject } from '../json.js';
import type { StepRecord } from '../machine/state.js';
import type { Call, Work } from '../machine/work.js';
import { groupsAround, isGroup } from '../plans/groups.js';
import type { GroupStep, Step, ToolStep } from '../plans/plan.js';
import { dependenciesOf, pathsReadBy, referringParts, stepsReferencedBy } from '../plans/references.js';
import { fromModel, isChosenList, isGate, joinTaints, stepsBehind, stepsReadBy, type Taint } from '../plans/taint.js';
import { stepInput } from './activity-inputs.js';
import { currentItem } from './rounds.js';
import type { TaskMachine } from './task-machine.js';

/** The steps whose results reach this one, or decide whether it runs. A model sees all that its step requires. */
function inputsOf({ schedule }: TaskMachine, step: Step, isModelAtWork: boolean): StepRecord[] {
  const ids = isGroup(step) ? [...dependenciesOf(step), ...stepsReadBy(step)] : dependenciesOf(step);
  const needed = ids.map((id) => schedule.record(id));
  if (isModelAtWork || !needed.some(({ taint }) => taint)) return needed;
  const read = stepsReadBy(step);
  return needed.filter((record) => read.includes(record.step.id) || isGate(record.step));
}

/** What has gone into the work so far, apart from its plan. */
export function taintOfWork(task: TaskMachine, work: Work): Taint | undefined {
  const { step } = task.schedule.record(work.stepId);
  const isModelAtWork = 'instruction' in step || work.tries > 0;
  const own = isModelAtWork && !('agent' in step) ? [fromModel] : undefined;
  return joinTaints(own, work.taint, ...inputsOf(task, step, isModelAtWork).map(({ taint }) => taint));
}

export function taintOfCall(task: TaskMachine, work: Work, call: Call): CallRequest['taint'] {
  const { planTaint } = task.state;
  if (call.args) return { whole: joinTaints([fromModel], planTaint, taintOfWork(task, work)) };
  const inputs = inputsOf(task, task.schedule.record(work.stepId).step, false);
  const steps = inputs.flatMap(({ step, taint }) => (taint ? [{ id: step.id, taint, isGate: isGate(step) }] : []));
  return planTaint || steps.length > 0 ? { whole: planTaint, steps } : undefined;
}

/** The reads whose results let the step run. A wait or a value between a read and the step doesn't part them. */
export function guardsOf({ schedule, state }: TaskMachine, step: Step): Guards | undefined {
  const around = (inner: Step): GroupStep[] => groupsAround(inner, (id) => schedule.record(id).step);
  const groups = around(step);
  const guarded = [step, ...groups];
  const conditions = guarded.flatMap(({ when, assumes }) => [when, assumes]);
  const lists = guarded.map(({ forEach }) => forEach).filter((list) => isChosenList(list, conditions, step.group));
  const tested = new Set(stepsReferencedBy([conditions, lists] as string[][]));
  const needed = new Set(guarded.flatMap(dependenciesOf));
  for (const id of needed) {
    const earlier = schedule.record(id).step;
    if ('wait' in earlier || 'value' in earlier) for (const other of dependenciesOf(earlier)) needed.add(other);
  }
  const values = new Set<StepRecord>();
  for (const id of tested) {
    const record = schedule.record(id);
    if (!('value' in record.step) || !around(record.step).every((group) => groups.includes(group))) continue;
    values.add(record);
    for (const other of stepsReadBy(record.step)) tested.add(other);
  }

  const rounds: NonNullable<Guards['rounds']> = [];
  const reads = [...needed]
    .map((id) => schedule.record(id))
    .filter(({ step: read, status, turn, firstItem = 0 }) => {
      const isChecked = read.acceptance !== undefined || read.assumes !== undefined;
      if (schedule.lane(read.id) !== 'read' || !(isChecked || tested.has(read.id))) return false;
      if (read.group === undefined) return status === 'completed';
      const group = schedule.record(read.group);
      const ended = around(read).filter((outer) => !groups.includes(outer)).length;
      const isList = read.forEach !== undefined;
      if (ended === 0 && turn === 'completed')
        return rounds.push([read.id, isList ? firstItem : currentItem(group), isList]);
      // Lists of lists don't say which call gave which result.
      return ended === 1 && !isList && rounds.push([read.id, group.firstItem ?? 0, true]);
    });
  if (reads.length === 0) return undefined;
  const { waits = 0 } = state;
  const hasWaited = reads.some((read) => (read.waits ?? 0) < waits);
  return {
    reads: reads.map((read) => read.step as ToolStep),
    waits: hasWaited ? waits : undefined,
    ...(groups.length > 0 && { groups }),
    ...(rounds.length > 0 && { rounds }),
    ...(values.size > 0 && { values: state.steps.filter((record) => values.has(record)).map((record) => record.step) }),
  };
}

/** The step with all that it takes to make those reads again. */
export function guardedInput(task: TaskMachine, work: Work, guards?: Guards): Omit<ForStep, keyof ForTask> {
  return stepInput(task, work, guards && stepsBehind(guards).flatMap((other) => [other.id, ...dependenciesOf(other)]));
}

export function guardsOfOrder(task: TaskMachine, work: Work): GuardedStep[] | undefined {
  const guards = guardsOf(task, task.schedule.record(work.stepId).step);
  const inherited = task.state.lineage?.guards;
  return guards
    ? [...(inherited ?? []), { task: task.begun.task, ...guardedInput(task, work, guards), guards }]
    : inherited;
}

/** A plan of thousands of steps can't be searched for each request. */
const stepsSearched = 1_000;

/** The steps that have yet to run, and the output, as far as they read anything. */
function laterReaders({ state }: TaskMachine): { name: string; paths: string[][] }[] {
  const pending = state.steps.filter(({ status, turn }) => (turn ?? status) === 'pending').slice(0, stepsSearched);
  const readers = pending.map(({ step }) => ({
    name: step.id,
    paths: [
      ...pathsReadBy(referringParts(step)),
      ...('stored' in step ? stepsReadBy(step as Step).map((id) => ['steps', id]) : []),
    ],
  }));
  return [...readers, { name: 'output', paths: pathsReadBy(state.plan?.output) }];
}

/** For each argument, the later steps that take the same value from its source, and so won't see an approver's change. */
export function sharedArguments(task: TaskMachine, step: Step): Record<string, string[]> | undefined {
  const stated = 'tool' in step && isObject(step.args) ? Object.entries(step.args) : [];
  const referring = stated.map(([name, value]) => ({ name, own: pathsReadBy(value) })).filter(({ own }) => own.length);
  const readers = referring.length > 0 ? laterReaders(task) : [];
  const overlap = (a: string[], b: string[]): boolean =>
    a[0] !== 'item' && a[0] !== 'index' && a.slice(0, b.length).every((key, depth) => key === b[depth]);
  const shared = referring.flatMap(({ name, own }) => {
    const others = readers.filter(({ paths }) => paths.some((path) => own.some((mine) => overlap(mine, path))));
    return others.length > 0 ? [[name, others.slice(0, 10).map((other) => other.name)] as const] : [];
  });
  return shared.length > 0 ? Object.fromEntries(shared.slice(0, 20)) : undefined;
}

export function isResultUsed(task: TaskMachine, stepId: string): boolean {
  return laterReaders(task).some(({ paths }) => paths.some(([root, id]) => root === 'steps' && id === stepId));
}
