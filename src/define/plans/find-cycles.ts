import type { Step } from '../../core/plan.js';
import { dependenciesOf } from '../../core/references.js';

const maxStepsNamed = 12;

/** Each cycle, spelt out, by the step at which it closes. A search without recursion, so chains may be long. */
export function findCycles(steps: Step[]): Map<Step, string> {
  const byId = new Map(steps.toReversed().map((step) => [step.id, step]));
  const cycles = new Map<Step, string>();
  const visited = new Set<Step>();
  const trail: { step: Step; needs: string[] }[] = [];
  const placeInTrail = new Map<Step, number>();

  const reach = (step: Step): void => {
    const place = placeInTrail.get(step);
    if (place !== undefined && !cycles.has(step)) {
      const ids = trail.slice(place, place + maxStepsNamed).map((entry) => entry.step.id);
      const unnamed = trail.length - place - ids.length;
      cycles.set(step, [...ids, ...(unnamed > 0 ? [`${unnamed} more`] : []), step.id].join(' → '));
    }
    if (visited.has(step)) return;
    visited.add(step);
    placeInTrail.set(step, trail.length);
    trail.push({ step, needs: dependenciesOf(step) });
  };

  for (const start of steps) {
    reach(start);
    for (let last = trail.at(-1); last; last = trail.at(-1)) {
      const id = last.needs.pop();
      const needed = id === undefined ? undefined : byId.get(id);
      // Whatever crosses the edge of a group is also a need between steps of one group.
      if (needed && needed.group === last.step.group) reach(needed);
      if (id !== undefined) continue;
      placeInTrail.delete(last.step);
      trail.pop();
    }
  }
  return cycles;
}
