import { asText, isObject, type Json } from '../../core/json.js';
import { spellInvisible } from '../escape.js';
import { duration, formatNumber, pluralise, price, totalUsage } from '../format.js';
import type { Diagnosis, Report, RoleUsage } from '../types.js';
import type { Details } from './details.js';
import { el, panel, withStyle } from './dom.js';
import { fieldsView } from './values.js';

export function header({ tasks, entries, usage, startedAt, endedAt, result, stop }: Report): HTMLElement {
  const [{ id, agent, goal, state, plans, template }] = tasks;
  const steps = plans.at(-1)?.steps ?? [];
  const calls = entries.filter(({ kind }) => kind === 'call');
  const { modelCalls, inputTokens, outputTokens, cost } = totalUsage('', usage);
  const undone = result?.effects.filter(({ status }) => status === 'undone').length ?? 0;
  const figures = {
    Time: duration(endedAt - startedAt),
    'Steps done': `${formatNumber(steps.filter(({ status }) => status === 'completed').length)} of ${formatNumber(steps.length)}`,
    ...(undone > 0 &&
      !result?.effectsOmitted && {
        'Writes undone': `${formatNumber(undone)} of ${formatNumber(result?.effects.length ?? 0)}`,
      }),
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
      el('b', { class: `state ${state}` }, stop?.as ?? state.replace('_', ' ')),
      [id, agent, began].join(' · '),
    ),
    el(
      'h1',
      { class: goal.length > 200 ? 'lengthy' : undefined },
      goal || (template === undefined ? id : `Template ${template}`),
    ),
    el('dl', { class: 'figures' }, tiles),
  );
}

const titles: Partial<Record<Diagnosis['kind'], string>> = {
  person: 'waits for a person',
  in_force: 'still in force',
  not_sent: 'never sent',
  unknown: 'unknown outcome',
  unmet: 'goal not met',
};

export function pointers(details: Details, showProblems: () => void): HTMLElement[] {
  return details.report.attention.map(({ kind, step, message, commands = [], entry, more, args }, index) => {
    const title = `${titles[kind] ?? kind.replace('_', ' ')}${step ? ` at ${step}` : ''}`;
    const link = el(
      'button',
      { class: 'link', 'data-key': `pointer:${index}` },
      more ? 'List the problems' : 'Details',
    );
    if (entry !== undefined) details.opens(link, () => details.showEntry(entry));
    else link.addEventListener('click', showProblems);
    return el(
      'div',
      { class: `pointer ${kind}` },
      el('div', { class: 'head' }, el('b', {}, title), (entry !== undefined || (!!more && kind !== 'unmet')) && link),
      el('p', {}, message),
      args !== undefined && fieldsView(args),
      commands.length > 0 && el('pre', {}, commands.join('\n')),
    );
  });
}

export function templatePanel({ tasks: [{ template, inputs }] }: Report): HTMLElement | undefined {
  if (template === undefined) return undefined;
  const hasInputs = inputs !== undefined && JSON.stringify(inputs) !== '{}';
  const shown = hasInputs && el('div', { class: 'output', 'data-key': 'inputs' }, fieldsView(inputs));
  return panel('Template', [el('code', {}, template)], shown || el('p', { class: 'caption' }, 'It has no inputs.'));
}

/** What the steps of an open task are doing now, as far as they say. */
export function activityPanel({ tasks: [{ plans }], result }: Report): HTMLElement | undefined {
  const busy = (result ? [] : (plans.at(-1)?.steps ?? [])).filter(
    ({ status, items, waitsFor, progress }) =>
      (status === 'running' || status === 'waiting') && (items || waitsFor || progress !== undefined),
  );
  const rows = busy.map(({ id, items, waitsFor, progress }) => {
    const share = shareOf(progress) ?? (items && items.done / items.total);
    const texts = [
      items && `${formatNumber(items.done)} of ${pluralise(items.total, 'item')}`,
      progress !== undefined && progressText(progress),
      waitsFor && `Waits for ${waitsFor}`,
    ];
    const bar = share !== undefined && el('progress', { value: `${share}`, 'aria-label': `Progress of ${id}` });
    return el('div', {}, el('dt', {}, id), el('dd', {}, bar, texts.filter(Boolean).join(' · ')));
  });
  return rows.length > 0 ? panel('Now', [], el('dl', { class: 'activity' }, rows)) : undefined;
}

function progressText(progress: Json): string {
  if (!isObject(progress)) return asText(progress);
  const { done, total, ...rest } = progress;
  if (typeof done === 'number' && typeof total === 'number')
    return [`${formatNumber(done)} of ${formatNumber(total)}`, progressText(rest as Json)].filter(Boolean).join(', ');
  return Object.entries(progress)
    .map(([name, value]) => `${spellInvisible(name)} ${asText(value)}`)
    .join(', ');
}

/** Progress may be any value. Only `{ done, total }` and `{ percent }` say how much is left. */
function shareOf(progress?: Json): number | undefined {
  if (!isObject(progress)) return undefined;
  const { done, total, percent } = progress;
  if (typeof percent === 'number') return percent / 100;
  return typeof done === 'number' && typeof total === 'number' && total > 0 ? done / total : undefined;
}

export function usagePanel({ usage }: Report): HTMLElement | undefined {
  const title = 'Tokens and cost by role';
  if (usage.length === 0) return undefined;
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
  return panel(title, [], el('div', { class: 'table', 'data-key': 'usage' }, table));
}
