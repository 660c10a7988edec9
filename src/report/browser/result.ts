import { isObject } from '../../core/json.js';
import type { TaskResult } from '../../core/task.js';
import { formatNumber, pluralise } from '../format.js';
import type { Report } from '../types.js';
import { el, panel } from './dom.js';
import { outputView, tableView } from './values.js';

const effectNames = { undo_failed: 'undo failed', unknown: 'unknown', applied: 'in force', undone: 'undone' };

export function resultPanel({ result }: Report): HTMLElement | undefined {
  if (!result) return undefined;
  const { status, output, goals = [], verification } = result;
  const isEmpty = output === null || (isObject(output) && Object.keys(output).length === 0);
  const hasOutput = output !== undefined && (status === 'done' || !isEmpty);
  // A task that is done has its unmet goals at the top, and one goal alone would only repeat the reason.
  const unmet = status === 'done' || goals.length === 1 ? [] : goals.filter(({ met }) => !met);
  const content = [
    ...(hasOutput && status !== 'done' ? [el('h3', {}, 'Results so far')] : []),
    ...(hasOutput ? [el('div', { class: 'output', 'data-key': 'output' }, outputView('out', output))] : []),
    ...listOf(
      'Goals that were not met',
      unmet.map(({ text, why }) => `${text}: ${why}`),
    ),
    ...listOf('The result is unverified', verification?.status === 'unverified' ? verification.findings : []),
    ...writesOf(result),
  ];
  return content.length > 0 ? panel('Result', [], ...content) : undefined;
}

function listOf(title: string, lines: string[]): HTMLElement[] {
  return lines.length > 0
    ? [
        el('h3', {}, title),
        el(
          'ul',
          {},
          lines.map((line) => el('li', {}, line)),
        ),
      ]
    : [];
}

/** What someone must act on comes first. */
function writesOf({ effects, effectsOmitted = 0 }: TaskResult): HTMLElement[] {
  if (effects.length === 0) return [];
  const order = Object.keys(effectNames);
  const rows = effects
    .toSorted((a, b) => order.indexOf(a.status) - order.indexOf(b.status))
    .map(({ status, tool, stepId, requestId, message = '' }) => [
      effectNames[status],
      tool,
      stepId,
      message,
      requestId,
    ]);
  const omitted = effectsOmitted > 0 ? `, and ${formatNumber(effectsOmitted)} more that "ynuo audit" lists` : '';
  return [
    el('h3', {}, `${pluralise(effects.length, 'write')}${omitted}`),
    tableView('writes', [['State', 'Tool', 'Step', 'Note', 'Request ID'], ...rows]),
  ];
}
