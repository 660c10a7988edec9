export interface Hit<Item> {
  item: Item;
  score: number;
}

export function bestFirst<Item>(scores: Iterable<[Item, number]>): Hit<Item>[] {
  return Array.from(scores, ([item, score]) => ({ item, score })).sort((a, b) => b.score - a.score);
}

/** The cosine of two vectors of unit length. */
export function similarity(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += (a[at] as number) * (b[at] as number);
  return sum;
}

/**
 * Joins rankings whose scores have different scales: each is stretched to the range from 0 to 1, and they are summed
 * by weight. Unlike a fusion by rank alone, it keeps the lead of a clear winner.
 */
export function fuse<Item>(rankings: { hits: Hit<Item>[]; weight: number }[]): Hit<Item>[] {
  const scores = new Map<Item, number>();
  for (const { hits, weight } of rankings) {
    const best = hits[0]?.score ?? 0;
    const worst = hits.at(-1)?.score ?? 0;
    for (const { item, score } of hits) {
      const share = best === worst ? 1 : (score - worst) / (best - worst);
      scores.set(item, (scores.get(item) ?? 0) + weight * share);
    }
  }
  return bestFirst(scores);
}

/** The first of every list, then the second of every list, and so on, each item once. */
export function interleave<Item>(lists: Item[][]): Item[] {
  const taken = new Set<Item>();
  for (let at = 0, open = lists; open.length > 0; at++) {
    open = open.filter((list) => at < list.length);
    for (const list of open) taken.add(list[at] as Item);
  }
  return [...taken];
}
