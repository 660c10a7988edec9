import type { Entry } from '../types.js';
import type { Details } from './details.js';
import { choices, el, panel, withArrowKeys } from './dom.js';
import { formatNumber } from './format.js';

const views: Record<string, (entry: Entry) => boolean> = {
  Main: ({ minor }) => !minor,
  Decisions: ({ kind }) => kind === 'decision',
  Problems: ({ tone }) => tone !== undefined,
  All: () => true,
};

export function logPanel(details: Details): HTMLElement {
  const { entries } = details.report;
  const search = el('input', { type: 'search', placeholder: 'Find a step or text', 'aria-label': 'Find in the log' });
  const [body, count] = [el('div'), el('p', { class: 'caption', role: 'status' })];
  const searchable = entries.map((entry) =>
    [details.placeOf(entry), entry.text, ...entry.facts.map(([, text]) => text)].join('\n').toLowerCase(),
  );
  let view = 0;
  const show = (): void => {
    const wanted = search.value.trim().toLowerCase();
    const shown = entries.filter(
      (entry, index) => Object.values(views)[view]?.(entry) && searchable[index]?.includes(wanted),
    );
    body.replaceChildren(
      withArrowKeys(
        el(
          'div',
          { class: 'rows log' },
          shown.map((entry) => details.row(entry)),
        ),
      ),
    );
    count.textContent = `${formatNumber(shown.length)} of ${formatNumber(entries.length)} shown.`;
  };
  search.addEventListener('input', show);
  const picker = choices('Show', Object.keys(views), view, (index) => {
    view = index;
    show();
  });
  show();
  return panel('Log', [search, picker], body, count);
}
