import { wilson } from '../../dist/eval/report.js';

const mean = (runs, of) => Math.round((10 * runs.reduce((sum, run) => sum + of(run), 0)) / runs.length) / 10;

export function summarise(all) {
  const rows = [...new Set(all.map(({ arm }) => arm))].map((arm) => {
    const runs = all.filter((run) => run.arm === arm);
    const outcomes = {};
    for (const { outcome } of runs) outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
    const { complete = 0, ...failures } = outcomes;
    const passed = (key) => (key in runs[0] ? `${runs.filter((run) => run[key]).length} of ${runs.length}` : '');
    const row = {
      complete: `${complete} of ${runs.length}`,
      '95% interval': wilson(complete, runs.length)
        .map((share) => `${Math.round(share * 100)}%`)
        .join(' to '),
      'first plans passed': passed('firstPlanPassed'),
      'final plans passed': passed('finalPlanPassed'),
      'model calls': mean(runs, (run) => run.modelCalls),
      tokens: mean(runs, (run) => run.inputTokens + run.outputTokens),
      failures: Object.entries(failures)
        .map(([code, count]) => `${count} ${code}`)
        .join(', '),
    };
    return [arm, row];
  });
  return Object.fromEntries(rows);
}
