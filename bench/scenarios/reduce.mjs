import { disturbanceOf } from './commands.mjs';

/** Lists that may lose items, and fields that may be left out. */
const lists = new Set(['steps', 'bursts', 'commands', 'add', 'turns', 'revision', 'queries']);
const optional = new Set(
  `fault undoFault everyAttempt forEach after fed onError closing slip planSlip revision large deadline unattended
  approvePlan planned queries edit check overlap`.split(/\s+/),
);

/** The paths of all that can be dropped, the larger parts first. */
function partsOf(scenario) {
  const parts = [];
  const queue = [{ value: scenario, path: [] }];
  for (const { value, path } of queue) {
    const isList = lists.has(path.at(-1)) || path.at(-2) === 'turns' || ['turbulence', 'rules'].includes(path.at(-1));
    for (const [key, inner] of Object.entries(value)) {
      if (isList || optional.has(key)) parts.push([...path, key]);
      if (inner && typeof inner === 'object' && key !== 'args') queue.push({ value: inner, path: [...path, key] });
    }
  }
  return parts;
}

function without(scenario, parts) {
  const dropped = new Set(parts.map(String));
  const copy = (value, path) => {
    if (!value || typeof value !== 'object') return value;
    const kept = Object.entries(value)
      .filter(([key]) => !dropped.has(String([...path, key])))
      .map(([key, inner]) => [key, copy(inner, [...path, key])]);
    return Array.isArray(value) ? kept.map(([, inner]) => inner) : Object.fromEntries(kept);
  };
  return copy(scenario, []);
}

/** The scenario, with the kill or deploy that it suffered for another's sake as a command of its own. */
export function asPlayed({ scenario, disturbance }) {
  if (!disturbance || disturbanceOf(scenario)) return scenario;
  return {
    ...scenario,
    bursts: [...scenario.bursts, { ...disturbance.moment, commands: [{ name: disturbance.name }] }],
  };
}

/**
 * Drops parts while the scenario still fails. `failing` takes a list of scenarios, runs them side by side, and says of
 * each whether it failed. It is called `rounds` times at most. Returns nothing if the failure never came again.
 */
export async function reduce(scenario, failing, rounds, maxCandidates = 30) {
  let smallest;
  for (let left = rounds; left > 0; left -= 2) {
    const current = smallest ?? scenario;
    const runnable = (parts) => without(current, parts).steps.length > 0;
    const parts = partsOf(current)
      .filter((part) => runnable([part]))
      .slice(0, maxCandidates);
    const [again, ...failed] = await failing([without(current, []), ...parts.map((part) => without(current, [part]))]);
    const needless = parts.filter((_, index) => failed[index]);
    if (needless.length === 0) return again ? current : smallest;
    // Parts that can each go may not all go together.
    const together = needless
      .map((_, index) => needless.slice(0, index + 1))
      .filter(runnable)
      .map((some) => without(current, some));
    const last = left > 1 && together.length > 1 ? (await failing(together)).lastIndexOf(true) : 0;
    smallest = together[Math.max(last, 0)];
  }
  return smallest;
}
