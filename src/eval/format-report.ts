import stringWidth from 'string-width';
import { clip } from '../core/json.js';
import { listNames } from '../core/suggest.js';
import { oneLine } from '../platform/terminal/text.js';
import { type Comparison, percent } from './baseline.js';
import type { Metrics, Report } from './report.js';

function describeModel({ source, names, recordedAt }: Comparison['model'] & { recordedAt?: string }): string {
  if (source === 'none') return 'none was asked';
  const when = recordedAt ? `, recorded ${recordedAt.slice(0, 10)}` : '';
  return oneLine(`${source} (${names.join(', ') || 'no reply was needed'}${when})`);
}

function rowOf(name: string, metrics: Metrics): string[] {
  const { passed, total, completion, interval, passK, efficiency, drift, inputTokens, outputTokens, ms } = metrics;
  return [
    clip(oneLine(name), 48),
    `${passed}/${total}`,
    percent(completion),
    interval.map(percent).join('–'),
    percent(passK.at(-1) ?? 0),
    efficiency === null ? '-' : percent(efficiency),
    percent(drift),
    String(inputTokens + outputTokens),
    `${(ms / 1_000).toFixed(1)} s`,
  ];
}

function tableOf({ cases, overall }: Report): string {
  const passK = `pass^${overall.passK.length}`;
  const head = ['Case', 'Passed', 'Rate', '95% interval', passK, 'Efficiency', 'Drift', 'Tokens/run', 'Time/run'];
  const rows = [head, ...cases.map((each) => rowOf(each.name, each)), rowOf('Overall', overall)];
  const widths = head.map((_, at) => Math.max(...rows.map((row) => stringWidth(row[at] ?? ''))));
  const align = (cell: string, at: number): string => {
    const gap = ' '.repeat((widths[at] ?? 0) - stringWidth(cell));
    return at === 0 ? cell + gap : gap + cell;
  };
  return rows.map((row) => row.map(align).join('  ')).join('\n');
}

/** What went wrong in a case, each thing once, with the runs in which it did. */
function findingsOf({ name, runs }: Report['cases'][number]): string[] {
  const findings = new Map<string, Set<number>>();
  for (const [index, { passed, status, problems, output, drift, unfired }] of runs.entries()) {
    const lines = [
      ...problems,
      ...(!passed && status === 'done' ? [`Its result: ${clip(output, 200)}`] : []),
      ...(drift.length > 0 ? [`Drifted to ${drift.join(', ')}.`] : []),
      ...unfired.map((fault) => `The fault ${fault} hit no call.`),
    ];
    for (const line of lines) findings.set(line, (findings.get(line) ?? new Set<number>()).add(index + 1));
  }
  const lines = [...findings].map(([line, numbers]) => `  run ${[...numbers].join(', ')}: ${oneLine(line)}`);
  return lines.length > 0 ? [[oneLine(name), ...lines].join('\n')] : [];
}

function describeComparison(comparison: Comparison): string {
  const { model, regressions, notCompared, writesNotCompared, varyingArguments } = comparison;
  const noWrites = `Writes were not compared, as the baseline has none for ${listNames(writesNotCompared)}. Save it again.`;
  return [
    `Baseline model: ${describeModel(model)}`,
    ...(notCompared.length > 0 ? [`Not compared, as only one side has them: ${listNames(notCompared)}`] : []),
    ...(writesNotCompared.length > 0 ? [noWrites] : []),
    ...varyingArguments.map(
      (argument) => `Not compared, as it differs in every run of the baseline: ${oneLine(argument)}`,
    ),
    regressions.length > 0
      ? 'Regressions:'
      : `No regression${writesNotCompared.length > 0 ? ' in what was compared' : ''}.`,
    ...regressions.map((regression) => `  ${oneLine(regression)}`),
  ].join('\n');
}

export function formatReport(report: Report, comparison?: Comparison): string {
  return [
    ...report.cases.flatMap(findingsOf),
    `Model: ${describeModel(report.model)}\n${tableOf(report)}`,
    ...(comparison ? [describeComparison(comparison)] : []),
  ].join('\n\n');
}
