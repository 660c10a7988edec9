const z = 1.959964;

/** The 95% Wilson interval of a rate. Unlike the normal one, it holds for few runs and for rates of 0 and 1. */
export function wilson(successes: number, total: number): [low: number, high: number] {
  if (total === 0) return [0, 1];
  const centre = (successes + z ** 2 / 2) / (total + z ** 2);
  const half = (z * Math.sqrt((successes * (total - successes)) / total + z ** 2 / 4)) / (total + z ** 2);
  return [successes === 0 ? 0 : centre - half, successes === total ? 1 : centre + half];
}

/** The chance that `k` runs drawn from these all passed. */
export function allPass(successes: number, total: number, k: number): number {
  let chance = 1;
  for (let drawn = 0; drawn < k; drawn += 1) chance *= Math.max(0, successes - drawn) / (total - drawn);
  return chance;
}
