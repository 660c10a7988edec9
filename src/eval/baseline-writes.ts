// Holds the writes of a case's runs against those of the baseline's runs.
import { canonicalJson, isObject, type Json } from '../core/json.js';
import { digest } from '../platform/digest.js';
import type { Redactor } from '../platform/redaction/redactor.js';
import { restoreWith } from '../platform/redaction/restore.js';
import { compareWrites, describeDifference, type Write } from '../rehearsal/compare-writes.js';
import type { RecordedCall } from './recorded-calls.js';

/** With fewer, an argument that differs in each run may be a wrong vendor as well as a free text. */
const runsToShowVariation = 3;

/** A run's writes as a baseline keeps them. */
export async function listWrites(calls: RecordedCall[], redactor: Redactor): Promise<Write[]> {
  const writes = await redactor.mask(
    calls.flatMap(({ effect, args }): Write[] => {
      if (!effect) return [];
      return [{ tool: effect.status === 'applied' ? effect.tool : `${effect.tool} (${effect.status})`, args }];
    }),
  );
  const entries = await redactor.entries();
  // `[EMAIL_1]` is anyone who came first, so a short digest tells people apart. Credentials differ between machines.
  return restoreWith(writes, ({ placeholder }) => {
    const masked = entries.get(placeholder);
    if (!masked || masked.class === 'literal') return undefined;
    return { value: masked.class === 'known' ? '[SECRET]' : `[${masked.kind} ${digest(masked.value).slice(0, 5)}]` };
  });
}

/**
 * A run must write what some run of the baseline did, and is told from the nearest. What most of the baseline's runs
 * wrote must still occur, or a rare mistake could become the rule.
 */
export function compareRuns(before: Write[][], now: Write[][]): { differences: string[]; varying: string[] } {
  const varying = findVarying(before);
  const steady = (run: Write[]): Write[] =>
    run.map(({ tool, args }) => {
      if (!isObject(args)) return { tool, args };
      const kept = Object.entries(args).filter(([name]) => !varying.includes(`${tool}.${name}`));
      return { tool, args: Object.fromEntries(kept) };
    });
  const [earlier, later] = [groupRuns(before.map(steady)), groupRuns(now.map(steady))];
  const usual = earlier.find(({ count }) => count > before.length / 2);
  const accepted = usual && !later.some(({ key }) => key === usual.key) ? [usual] : earlier;
  const counts = new Map<string, number>();
  for (const { writes, count } of later) {
    const [nearest = []] = accepted
      .map((other) => compareWrites(other.writes, writes))
      .sort((a, b) => a.length - b.length);
    for (const line of new Set(nearest.map(describeDifference))) counts.set(line, (counts.get(line) ?? 0) + count);
  }
  return { differences: [...counts].map(([line, count]) => `in ${count} of ${now.length} runs, ${line}`), varying };
}

function groupRuns(runs: Write[][]): { key: string; writes: Write[]; count: number }[] {
  const groups = new Map<string, { key: string; writes: Write[]; count: number }>();
  for (const writes of runs) {
    const key = digest(writes.map(canonicalJson).sort());
    groups.set(key, { key, writes, count: (groups.get(key)?.count ?? 0) + 1 });
  }
  return [...groups.values()];
}

/** The arguments, as `tool.name`, that every run has and of which no two runs share a value. */
function findVarying(runs: Write[][]): string[] {
  if (runs.length < runsToShowVariation) return [];
  const fields = ({ tool, args }: Write): [string, Json][] =>
    Object.entries(isObject(args) ? args : {}).map(([name, value]) => [`${tool}.${name}`, value as Json]);
  const byRun = runs.map((run) => run.flatMap(fields));
  return [...new Set(byRun[0]?.map(([name]) => name))].filter((name) => {
    const values = byRun.map((run) => [
      ...new Set(run.filter(([other]) => other === name).map(([, value]) => canonicalJson(value))),
    ]);
    return values.every(({ length }) => length > 0) && new Set(values.flat()).size === values.flat().length;
  });
}
