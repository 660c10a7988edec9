import type { Diagnosis, Report, RoleUsage } from '../types.js';
import { el, panel, withStyle } from './dom.js';
import { duration, formatNumber, price, totalUsage } from './format.js';

export function header({ tasks, entries, usage, startedAt, endedAt, attention }: Report): HTMLElement {
  const [{ id, agent, goal, state, plans }] = tasks;
  const steps = plans.at(-1)?.steps ?? [];
  const calls = entries.filter(({ kind }) => kind === 'call');
  const { modelCalls, inputTokens, outputTokens, cost } = totalUsage('', usage);
  const figures = {
    Time: duration(endedAt - startedAt),
    'Steps done': `${formatNumber(steps.filter(({ status }) => status === 'completed').length)} of ${formatNumber(steps.length)}`,
    'Tool calls': formatNumber(calls.length),
    Retries: formatNumber(calls.filter(({ since }) => since !== undefined).length),
    'Model calls': formatNumber(modelCalls),
    Tokens: formatNumber(inputTokens + outputTokens),
    ...(cost !== undefined && { Cost: price(cost) }),
  };
  const began = `${new Date(startedAt).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
  const tiles = Object.entries(figures).map(([name, value]) => el('div', {}, el('dt', {}, name), el('dd', {}, value)));
  return el(
    'header',
    {},
    el(
      'p',
      { class: 'kicker' },
      el('b', { class: `state ${state}` }, state.replace('_', ' ')),
      [id, agent, began].join(' · '),
    ),
    el('h1', { class: goal.length > 200 ? 'lengthy' : undefined }, goal || id),
    el('dl', { class: 'figures' }, tiles),
    attention.map(diagnosisView),
  );
}

function diagnosisView({ kind, step, message, commands = [] }: Diagnosis): HTMLElement {
  const title = `${kind === 'person' ? 'waits for a person' : kind.replace('_', ' ')}${step ? ` at ${step}` : ''}`;
  const remedy = commands.length > 0 && el('pre', {}, commands.join('\n'));
  return el('div', { class: `pointer ${kind}` }, el('b', {}, title), el('p', {}, message), remedy);
}

export function usagePanel({ usage }: Report): HTMLElement {
  const title = 'Tokens and cost by role';
  if (usage.length === 0) return panel(title, [], el('p', { class: 'caption' }, 'No model was asked.'));
  const total = totalUsage('all', usage);
  const tokensOf = ({ inputTokens, outputTokens }: RoleUsage): number => inputTokens + outputTokens;
  const max = Math.max(1, ...usage.map(tokensOf));
  const row = (role: RoleUsage): HTMLElement => {
    const share = withStyle(el('i', { class: 'bar decision' }), { width: `${(100 * tokensOf(role)) / max}%` });
    const cells = [
      ...[role.decisions, role.modelCalls, role.inputTokens, role.outputTokens].map(formatNumber),
      role.cost === undefined ? '–' : price(role.cost),
      duration(role.latencyMs),
    ];
    const bar = el('td', { class: 'share' }, role !== total && tokensOf(role) > 0 && share);
    return el(
      'tr',
      {},
      el('th', { scope: 'row' }, role.role),
      bar,
      cells.map((cell) => el('td', {}, cell)),
    );
  };
  const names = ['Role', 'Tokens', 'Decisions', 'Calls', 'In', 'Out', 'Cost', 'Latency'];
  const head = el(
    'thead',
    {},
    el(
      'tr',
      {},
      names.map((name) => el('th', { scope: 'col' }, name)),
    ),
  );
  const table = el('table', {}, head, el('tbody', {}, usage.map(row)), el('tfoot', {}, row(total)));
  return panel(title, [], el('div', { class: 'table' }, table));
}

export function resultPanel({ ending, output }: Report): HTMLElement | undefined {
  const texts = [output, ending].map((text) => text && el('pre', { tabindex: '0' }, text));
  return ending === undefined ? undefined : panel('Result', [], ...texts);
}
