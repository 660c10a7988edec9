// What one run wrote, against what another did.
import { canonicalJson, clip, isObject, type Json, leavesOf } from '../core/json.js';
import type { ReplayDifference } from '../core/replay-report.js';
import { Queues } from './recording.js';

export interface Write {
  tool: string;
  args: Json;
}

/** `argument` is a path such as `lines[0].amount`, or empty for the whole. A side that lacks it has no value. */
type ArgumentChange = NonNullable<ReplayDifference['changes']>[number];

/** A value that more writes share than this says little about which belong together, and would cost every pair. */
const maxSharing = 50;

/** Compares two lists in any order. Of a tool's writes that have no equal, the most alike count as one that changed. */
export function compareWrites<W extends Write>(before: W[], after: W[]): ReplayDifference<W>[] {
  const [gone, added] = [withoutEquals(before, after), withoutEquals(after, before)];
  const partners = pairMostAlike(gone, added);
  const paired = new Set(partners.values());
  return [
    ...gone.map((write, at): ReplayDifference<W> => {
      const partner = added[partners.get(at) ?? -1];
      const { tool } = write;
      if (!partner) return { kind: 'gone', tool, before: write };
      return { kind: 'changed', tool, before: write, after: partner, changes: findChanges(write.args, partner.args) };
    }),
    ...added
      .filter((_, at) => !paired.has(at))
      .map((write): ReplayDifference<W> => ({ kind: 'new', tool: write.tool, after: write })),
  ];
}

/** The call, and each change as in `vendor: "Acme" -> "Apex"`. A value is cut at `chars`. */
export function describeDifference(
  { tool, before, after, changes = [] }: ReplayDifference<Write>,
  chars: number,
): { call: string; changes: string[] } {
  const show = (value?: Json): string => (value === undefined ? 'nothing' : clip(JSON.stringify(value), chars));
  return {
    call: `${tool} ${show((before ?? after)?.args)}`,
    changes: changes.map(({ argument, from, to }) => `${argument || 'the arguments'}: ${show(from)} -> ${show(to)}`),
  };
}

/** For each key, the positions of the writes that have it. */
function indexBy(writes: Write[], keys: (write: Write) => string[]): Map<string, number[]> {
  const index = new Queues<number>();
  for (const [at, write] of writes.entries()) {
    for (const key of keys(write)) index.add(key, at);
  }
  return index;
}

function withoutEquals<W extends Write>(writes: W[], others: W[]): W[] {
  const identity = ({ tool, args }: Write): string => canonicalJson([tool, args]);
  const unused = indexBy(others, (write) => [identity(write)]);
  return writes.filter((write) => unused.get(identity(write))?.pop() === undefined);
}

/** Positions in `before`, each with its partner's in `after`. Writes with nothing in common pair up in order. */
function pairMostAlike(before: Write[], after: Write[]): Map<number, number> {
  const values = ({ tool, args }: Write): string[] =>
    leavesOf(args).map(({ leaf, path }) => JSON.stringify([tool, path, leaf]));
  const holders = indexBy(after, values);
  const candidates = before.flatMap((write, from) => {
    const scores = new Map<number, number>();
    for (const value of values(write)) {
      const sharing = holders.get(value) ?? [];
      if (sharing.length > maxSharing) continue;
      // A rare value, such as an invoice number, counts for more than a common one.
      for (const to of sharing) scores.set(to, (scores.get(to) ?? 0) + 1 / sharing.length);
    }
    return [...scores].map(([to, score]) => ({ from, to, score }));
  });
  const partners = new Map<number, number>();
  const taken = new Set<number>();
  const pair = (from: number, to: number | undefined): void => {
    if (to === undefined || partners.has(from) || taken.has(to)) return;
    partners.set(from, to);
    taken.add(to);
  };
  for (const { from, to } of candidates.sort((a, b) => b.score - a.score)) pair(from, to);
  const byTool = indexBy(after, ({ tool }) => [tool]);
  const rest = new Map([...byTool].map(([tool, all]) => [tool, all.filter((to) => !taken.has(to)).values()]));
  for (const [from, { tool }] of before.entries()) if (!partners.has(from)) pair(from, rest.get(tool)?.next().value);
  return partners;
}

function findChanges(from: Json | undefined, to: Json | undefined, argument = ''): ArgumentChange[] {
  if (Array.isArray(from) && Array.isArray(to)) {
    const longer = from.length > to.length ? from : to;
    return longer.flatMap((_, at) => findChanges(from[at], to[at], `${argument}[${at}]`));
  }
  if (isObject(from) && isObject(to)) {
    const [earlier, later] = [new Map(Object.entries(from)), new Map(Object.entries(to))];
    return [...new Set([...earlier.keys(), ...later.keys()])].flatMap((key) =>
      findChanges(earlier.get(key) as Json, later.get(key) as Json, argument ? `${argument}.${key}` : key),
    );
  }
  return from === to ? [] : [{ argument, ...(from !== undefined && { from }), ...(to !== undefined && { to }) }];
}
