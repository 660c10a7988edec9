// Brings a plan's groups into their normal form, which `core/groups.ts` describes.
import { groupsAround, isGroup, memberIds } from '../../core/groups.js';
import { isObject } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import type { Step } from '../../core/plan.js';
import { dependenciesOf, stepsReferencedBy } from '../../core/references.js';
import { quote, suggest } from '../../core/suggest.js';
import type { StepDraft } from './read-step.js';
import { toId } from './step-fields.js';

/** Puts each step that is written within a group after it. The plan's size has been checked, and so its depth. */
export function flattenGroups(candidates: unknown[]): unknown[] {
  return candidates.flatMap((candidate) => {
    if (!isObject(candidate) || !Array.isArray(candidate.steps)) return [candidate];
    const written = candidate.steps.filter(isObject).map((member) => ({ group: toId(candidate.id), ...member }));
    const steps = candidate.steps.map((member) => toId(isObject(member) ? (member.id ?? '') : member));
    return [{ ...candidate, steps }, ...flattenGroups(written)];
  });
}

export function linkGroups(drafts: StepDraft[]): void {
  if (!drafts.some(({ step }) => isGroup(step) || step.group !== undefined)) return;
  const byId = new Map(drafts.toReversed().map(({ step }) => [step.id, step]));
  const listedIn = new Map<string, string>();
  for (const { step, problems } of drafts) {
    for (const id of memberIds(step).filter(Boolean)) {
      if (!byId.has(id)) problems.push(`lists the unknown step ${quote(id)}.${suggest(id, [...byId.keys()])}`);
      else if (listedIn.has(id))
        problems.push(`lists ${quote(id)}, which is in ${quote(listedIn.get(id) ?? '')} already.`);
      else listedIn.set(id, step.id);
    }
  }
  for (const { step, problems } of drafts) {
    const group = listedIn.get(step.id);
    if (step.id && step.group !== undefined && step.group !== group)
      problems.push(
        `names the group ${quote(step.group)}, which does not list it. Write it among that group's "steps".`,
      );
    if (group === undefined) delete step.group;
    else step.group = group;
  }
  const lineage = (step: Step): Step[] => [...groupsAround(step, (id) => byId.get(id)).reverse(), step];
  for (const { step, problems } of drafts) {
    const own = lineage(step);
    if (own[0]?.group !== undefined) problems.push('is in a group that is within itself.');
    else if (isGroup(step) && own.length > ceilings.groupNesting)
      problems.push(`is a group within ${ceilings.groupNesting} others, which is too deep. Split the task.`);
    else problems.push(...requireAcross(own, (id) => byId.get(id) && lineage(byId.get(id) as Step)));
  }
}

/** The scheduler orders only steps of the same group, so a need that crosses a group's edge becomes one of the group. */
function* requireAcross(own: Step[], lineageOf: (id: string) => Step[] | undefined): Generator<string> {
  const step = own.at(-1) as Step;
  const before = dependenciesOf(step);
  const afterRound = isGroup(step) ? stepsReferencedBy([step.next, step.until] as string[]) : [];
  for (const id of new Set([...before, ...afterRound])) {
    // A step that has already run is not among them.
    const other = lineageOf(id) ?? [];
    const level = own.findIndex((outer, depth) => outer !== other[depth]);
    if (level < 0) {
      if (id !== step.id && before.includes(id))
        yield `needs its own step ${quote(id)} before its first round. Only "next" and "until" may refer to it.`;
      continue;
    }
    addRequirement(step, id);
    if (other[level]) addRequirement(own[level] as Step, other[level].id);
  }
}

function addRequirement(step: Step, id: string): void {
  if (!dependenciesOf(step).includes(id)) step.requires = [...(step.requires ?? []), id];
}
