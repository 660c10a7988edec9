import { z } from 'zod';
import { canonicalJson, isObject, type Json } from '../core/json.js';
import type { ReplayDifference } from '../core/replay-report.js';
import { quote } from '../core/suggest.js';
import { digest } from '../platform/digest.js';
import type { Redactor } from '../platform/redaction/redactor.js';
import { restoreWith } from '../platform/redaction/restore.js';
import { compareWrites, describeDifference, type Write } from '../rehearsal/compare-writes.js';
import type { RecordedCall } from './calls.js';
import { mean, type Report } from './report.js';
import { SavedFile } from './saved-file.js';

const share = z.number().min(0).max(1);
const baseline = z.object({
  baseline: z.literal(1),
  model: z.object({ source: z.string(), names: z.array(z.string()) }),
  cases: z.array(
    z.object({
      name: z.string(),
      completion: share,
      efficiency: share.nullable(),
      drift: share,
      /** Of each run. Earlier releases didn't keep them. */
      writes: z.array(z.array(z.object({ tool: z.string(), args: z.json() }))).optional(),
    }),
  ),
});

export type Baseline = z.infer<typeof baseline>;

export interface Comparison {
  model: Baseline['model'];
  regressions: string[];
  /** Cases that only one side has, and that are left out. */
  notCompared: string[];
  /** Cases for which the baseline has no writes. */
  writesNotCompared: string[];
  /** Arguments that differed in every run of the baseline, and that are left out. */
  varyingArguments: string[];
}

/** How far a metric may move the wrong way. One case has few runs, so it gets more room than the mean of all. */
const tolerances = [
  { metric: 'completion', worse: 'fell', overall: 0.05, oneCase: 0.5 },
  { metric: 'efficiency', worse: 'fell', overall: 0.05, oneCase: 0.2 },
  { metric: 'drift', worse: 'rose', overall: 0.1, oneCase: 0.5 },
] as const;
const roundingError = 1e-9;

export function baselineFile(path: string): SavedFile<Baseline> {
  return new SavedFile(path, { name: 'baseline', option: '--save-baseline', schema: baseline });
}

export function baselineOf(report: Report): Baseline {
  const cases = report.cases.map((each) => ({ ...each, writes: each.runs.map(({ writes }) => writes) }));
  return baseline.parse({ baseline: 1, model: report.model, cases });
}

export function percent(value: number): string {
  return `${Math.round(value * 100)}%`;
}

export function compare(before: Baseline, now: Pick<Baseline, 'cases'>): Comparison {
  const earlier = new Map(before.cases.map((each) => [each.name, each]));
  const current = new Set(now.cases.map(({ name }) => name));
  const regressions = tolerances.flatMap(({ metric, worse, overall, oneCase }) => {
    const pairs = now.cases.flatMap(({ name, [metric]: to }) => {
      const from = earlier.get(name)?.[metric] ?? null;
      return from === null || to === null ? [] : [{ name, from, to }];
    });
    const check = (subject: string, from: number, to: number, tolerance: number): string[] =>
      (worse === 'fell' ? from - to : to - from) > tolerance + roundingError
        ? [`${subject}: ${metric} ${worse} from ${percent(from)} to ${percent(to)}.`]
        : [];
    return [
      ...check('Mean of the cases', mean(pairs.map(({ from }) => from)), mean(pairs.map(({ to }) => to)), overall),
      ...pairs.flatMap(({ name, from, to }) => check(quote(name), from, to, oneCase)),
    ];
  });
  const notCompared = [...earlier.keys(), ...current].filter((name) => !earlier.has(name) || !current.has(name));
  const comparison: Comparison = {
    model: before.model,
    regressions,
    notCompared,
    writesNotCompared: [],
    varyingArguments: [],
  };
  for (const { name, writes = [] } of now.cases.filter((each) => earlier.has(each.name))) {
    const known = earlier.get(name)?.writes;
    if (!known?.length) {
      comparison.writesNotCompared.push(name);
      continue;
    }
    const { differences, varying } = compareRuns(known, writes);
    regressions.push(...differences.map((difference) => `${quote(name)}: ${difference}`));
    comparison.varyingArguments.push(...varying.map((argument) => `${argument} in ${quote(name)}`));
  }
  return comparison;
}

// Holds the writes of a case's runs against those of the baseline's runs.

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
    for (const line of new Set(nearest.map(lineOf))) counts.set(line, (counts.get(line) ?? 0) + count);
  }
  return { differences: [...counts].map(([line, count]) => `in ${count} of ${now.length} runs, ${line}`), varying };
}

function lineOf(difference: ReplayDifference<Write>): string {
  const { call, changes } = describeDifference(difference, 200);
  return `${difference.kind}: ${call}${changes.length > 0 ? `, ${changes.join(', ')}` : ''}`;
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
