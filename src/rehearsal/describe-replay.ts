import type { ReplayDifference, ReplayedTask, ReplayReport } from '../core/replay-report.js';
import { oneLine } from '../platform/terminal/text.js';
import { describeDifference } from './compare-writes.js';

const count = (amount: number, thing: string): string => `${amount} ${thing}${amount === 1 ? '' : 's'}`;

function describeTotals({ totals, usage, budget }: ReplayReport): string[] {
  const limits = [
    budget.maxTokens === undefined ? [] : `${budget.maxTokens} tokens`,
    budget.maxCost === undefined ? [] : `a cost of ${budget.maxCost}`,
  ];
  const cost = usage.cost === undefined ? '' : `, cost ${Number(usage.cost.toPrecision(3))}`;
  return [
    `Replayed ${count(totals.tasks, 'task')}: ${totals.same} the same, ${totals.different} different, ${totals.incomplete} incomplete.`,
    `Writes: ${totals.new} new, ${totals.gone} gone, ${totals.changed} changed, of ${totals.writes} recorded.`,
    `Models: ${count(usage.modelCalls, 'call')}, ${usage.inputTokens + usage.outputTokens} tokens${cost}. The budget of ${limits.flat().join(' or ')} ${budget.isSpent ? 'is spent, and tasks that needed more were stopped' : 'was enough'}.`,
  ];
}

function headingOf({ taskId, agent, before, after, reason }: ReplayedTask): string {
  const change = after && after !== before ? `: was ${before}, now ${after}. ${reason?.message ?? ''}` : '';
  return `${taskId} (${agent})${change}`.trim();
}

function notesOf({ refused, notRehearsed }: ReplayedTask): string[] {
  return [
    ...refused.map(({ rule, message }) => `Refused (${rule}): ${message}`),
    ...notRehearsed.map(({ stepId, why }) => `Not rehearsed${stepId ? `, step ${stepId}` : ''}: ${why}`),
  ];
}

/** The kind, the call, and a line for each change. */
function cellsOf(difference: ReplayDifference, chars: number): [string, string, string[]] {
  const { kind, before, after } = difference;
  const { call, changes } = describeDifference(difference, chars);
  const { approval, outcome } = before ?? after ?? {};
  const remarks = [approval && `approval: ${approval}`, outcome !== 'applied' && outcome].filter(Boolean).join(', ');
  return [kind, kind !== 'changed' && remarks ? `${call} (${remarks})` : call, changes];
}

export function replayAsText(report: ReplayReport): string {
  const tasks = report.tasks.flatMap((task) => [
    '',
    oneLine(headingOf(task)),
    ...task.differences.flatMap((difference) => {
      const [kind, call, changes] = cellsOf(difference, 300);
      return [`  ${kind.padEnd(8)}${oneLine(call)}`, ...changes.map((change) => `            ${oneLine(change)}`)];
    }),
    ...notesOf(task).map((note) => `  ${oneLine(note)}`),
  ]);
  return [...describeTotals(report), ...tasks].join('\n');
}

const style = `
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 70rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { font-size: 1rem; margin: 2rem 0 .5rem }
table { width: 100%; border-collapse: collapse }
th, td { text-align: left; vertical-align: top; padding: .4rem .6rem; border-top: 1px solid #8885 }
th { width: 5rem; white-space: nowrap }
td { font-family: ui-monospace, monospace; font-size: .9rem }
td b { display: block }
.new { background: #2a52 } .gone { background: #d332 } .changed { background: #da02 }`;

/** One file with no script. */
export function replayAsPage(report: ReplayReport): string {
  const tag = (name: string, text: string): string =>
    `<${name}>${oneLine(text).replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`)}</${name}>`;
  const row = (difference: ReplayDifference): string => {
    const [kind, call, changes] = cellsOf(difference, 5_000);
    return `<tr class="${kind}">${tag('th', kind)}<td>${tag('span', call)}${changes.map((change) => tag('b', change)).join('')}`;
  };
  const sections = report.tasks.flatMap((task) => [
    tag('h2', headingOf(task)),
    `<table>${task.differences.map(row).join('')}</table>`,
    ...notesOf(task).map((note) => tag('p', note)),
  ]);
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Ynuo replay</title>
<style>${style}</style>
<h1>Replay</h1>
${[...describeTotals(report).map((line) => tag('p', line)), ...sections].join('\n')}
</html>
`;
}
