import type { Json } from '../core/json.js';
import type { TaskResult, Usage } from '../core/task.js';
import type { Write } from '../rehearsal/compare-writes.js';

export interface RunReport {
  passed: boolean;
  problems: string[];
  status: TaskResult['status'];
  /** The start of the result, as text. */
  output: string;
  calls: { tool: string; args?: Json; contributed: boolean }[];
  /** Masked, and without generated defaults. */
  writes: Write[];
  /** The tools with which the run left its goal. */
  drift: string[];
  /** The faults that hit no call. */
  unfired: string[];
  usage: Usage;
  ms: number;
}

export interface Metrics {
  total: number;
  passed: number;
  completion: number;
  interval: [low: number, high: number];
  /** pass^1, pass^2 and so on, up to the number of runs of a case. */
  passK: number[];
  /** Over the runs that passed and are done: 1 where they needed no action, and null where there are none. */
  efficiency: number | null;
  drift: number;
  /** Means of one run. */
  inputTokens: number;
  outputTokens: number;
  cost?: number;
  ms: number;
}

export interface Report {
  model: { source: 'live' | 'replayed' | 'none'; names: string[]; recordedAt?: string };
  overall: Metrics;
  cases: (Metrics & { name: string; runs: RunReport[] })[];
}

export function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/** The metrics of cases with equally many runs each. */
export function metricsOf(cases: RunReport[][]): Metrics {
  const runs = cases.flat();
  const passesIn = (some: RunReport[]): number => some.filter(({ passed }) => passed).length;
  const passed = passesIn(runs);
  const judged = runs.filter((run) => run.passed && run.status === 'done');
  const actions = judged.flatMap(({ calls }) => calls.map(({ contributed }) => Number(contributed)));
  const perRun = (measure: (run: RunReport) => number): number => mean(runs.map(measure));
  return {
    total: runs.length,
    passed,
    completion: passed / runs.length,
    interval: wilson(passed, runs.length),
    passK: (cases[0] ?? []).map((_, at) => mean(cases.map((own) => allPass(passesIn(own), own.length, at + 1)))),
    efficiency: judged.length === 0 ? null : actions.length === 0 ? 1 : mean(actions),
    drift: perRun(({ drift }) => Number(drift.length > 0)),
    inputTokens: Math.round(perRun(({ usage }) => usage.inputTokens)),
    outputTokens: Math.round(perRun(({ usage }) => usage.outputTokens)),
    ...(runs.some(({ usage }) => usage.cost !== undefined) && { cost: perRun(({ usage }) => usage.cost ?? 0) }),
    ms: Math.round(perRun(({ ms }) => ms)),
  };
}

export function reportOf(model: Report['model'], cases: { name: string; runs: RunReport[] }[]): Report {
  return {
    model,
    overall: metricsOf(cases.map(({ runs }) => runs)),
    cases: cases.map(({ name, runs }) => ({ name, ...metricsOf([runs]), runs })),
  };
}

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
