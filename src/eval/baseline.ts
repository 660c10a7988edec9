import { z } from 'zod';
import { quote } from '../core/suggest.js';
import { compareRuns } from './baseline-writes.js';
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
