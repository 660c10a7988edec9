// A checked plan is one flat list, in which a group names its steps, and each of those names its group.
import { canonicalJson } from '../json.js';
import type { GroupStep, Step } from './plan.js';

export function isGroup(step: Step): step is GroupStep {
  return 'steps' in step;
}

export function memberIds(step: Step): string[] {
  return isGroup(step) ? (step.steps as string[]) : [];
}

/** Whether the step's result is a list with an entry for each item, once the plan has gone past it. */
export function runsPerItem({ forEach, group }: Step): boolean {
  return forEach !== undefined || group !== undefined;
}

/** The groups that a step is in, from the inside out. */
export function groupsAround(step: Step, find: (id: string) => Step | undefined): GroupStep[] {
  const groups: GroupStep[] = [];
  for (let inner = step; inner.group !== undefined; ) {
    const group = find(inner.group) as GroupStep | undefined;
    if (!group || groups.includes(group)) break;
    groups.push(group);
    inner = group;
  }
  return groups;
}

/** The IDs of a group's steps, and of theirs. */
export function stepsWithin(group: Step, find: (id: string) => Step | undefined): string[] {
  return memberIds(group).flatMap((id) => {
    const member = find(id);
    return [id, ...(member ? stepsWithin(member, find) : [])];
  });
}

/** The open steps that go on under a revision, which gives them again unchanged. A group goes on only as a whole. */
export function continuingSteps(open: Step[], revised: Step[]): Set<string> {
  const incoming = new Map(revised.map((step) => [step.id, step]));
  const same = new Map(
    open.filter((step) => canonicalJson(incoming.get(step.id)) === canonicalJson(step)).map((step) => [step.id, step]),
  );
  const trees = [...same.values()]
    .filter(({ group }) => group === undefined)
    .map((step) => [step.id, ...stepsWithin(step, (id) => same.get(id))]);
  return new Set(trees.filter((ids) => ids.every((id) => same.has(id))).flat());
}
