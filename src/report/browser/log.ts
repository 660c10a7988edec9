import { formatNumber } from '../format.js';
import type { Entry } from '../types.js';
import type { Details } from './details.js';
import { choices, el, type Part, panel, withArrowKeys } from './dom.js';

const views: Record<string, (entry: Entry) => boolean> = {
  Main: ({ minor }) => !minor,
  Decisions: ({ kind }) => kind === 'decision',
  Problems: ({ tone }) => tone !== undefined,
  All: () => true,
};

export function logPanel(details: Details): Part & { showProblems(): void } {
  const search = el('input', { type: 'search', placeholder: 'Find a step or text', 'aria-label': 'Find in the log' });
  const [body, count] = [el('div'), el('p', { class: 'caption' })];
  const textOf = (entry: Entry): string =>
    [details.placeOf(entry), entry.text, ...entry.facts.map(([, text]) => text)].join('\n').toLowerCase();
  let view = 0;
  const draw = (): void => {
    const { entries } = details.report;
    const wanted = search.value.trim().toLowerCase();
    const shown = entries.filter(
      (entry) => Object.values(views)[view]?.(entry) && (!wanted || textOf(entry).includes(wanted)),
    );
    const rows = shown.map((entry) => details.row(entry, 'log'));
    body.replaceChildren(withArrowKeys(el('div', { class: 'rows log', 'data-key': 'log' }, rows)));
    count.textContent = `${formatNumber(shown.length)} of ${formatNumber(entries.length)} shown.`;
  };
  search.addEventListener('input', () => {
    // Announced only for a search, since the count of a live log changes all the time.
    count.role = search.value ? 'status' : null;
    draw();
  });
  const picker = choices('Show', Object.keys(views), view, (index) => {
    view = index;
    draw();
  });
  const showProblems = (): void => {
    search.value = '';
    picker.querySelectorAll('input')[Object.keys(views).indexOf('Problems')]?.click();
    draw();
    body.querySelector('button')?.focus();
  };
  return { element: panel('Log', [search, picker], body, count), draw, showProblems };
}
