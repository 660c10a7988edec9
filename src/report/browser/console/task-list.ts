import { type ListedTask, maxListed } from '../../console-api.js';
import { escapeStrings } from '../../escape.js';
import { duration, formatNumber, localTime } from '../../format.js';
import { type Child, choices, el, fill, keepingPlace } from '../dom.js';
import { read } from './api.js';
import { button, form } from './forms.js';
import { poll } from './poll.js';
import { linkTo } from './routes.js';

const pageSize = 50;

export function taskList(signal: AbortSignal, scopeNote: Child): HTMLElement {
  let [count, open, shown] = [pageSize, false, ''];
  const list = el('ul', { class: 'tasks' });
  const note = el('p', { class: 'empty' }, 'Loading…');
  const more = button('Show more', () => {
    count = Math.min(maxListed, count + pageSize);
    refresh();
  });
  more.hidden = true;
  const refresh = poll(signal, async () => {
    const { items, hasMore } = await read('tasks', { count, open }, signal);
    if (shown !== JSON.stringify(items)) keepingPlace(list, () => fill(list, items.map(taskRow)));
    shown = JSON.stringify(items);
    const isCut = hasMore && count === maxListed;
    const none = open ? 'No task is open.' : 'There are no tasks yet.';
    note.textContent = isCut ? `These are the first ${formatNumber(maxListed)}. Open any other by its ID.` : none;
    note.hidden = items.length > 0 && !isCut;
    more.hidden = !hasMore || isCut;
    return 3_000;
  });
  const filter = choices('Show', ['All', 'Open'], 0, (index) => {
    open = index === 1;
    refresh();
  });
  const id = el('input', {
    type: 'search',
    placeholder: 'Open a task by its ID',
    'aria-label': 'Task ID',
    required: '',
  });
  const finder = form(() => location.assign(linkTo('tasks', id.value.trim())), id);
  return el(
    'main',
    { class: 'page' },
    el('div', { class: 'head' }, el('h1', {}, 'Tasks'), finder, filter),
    scopeNote,
    list,
    note,
    more,
  );
}

function taskRow(task: ListedTask): HTMLElement {
  const { id, agent, goal, state, asks, startedAt, endedAt } = escapeStrings(task);
  const took = endedAt && `took ${duration(Date.parse(endedAt) - Date.parse(startedAt))}`;
  // A task is executing while any branch runs, even if another waits for a person.
  const shown = asks && state !== 'paused' ? 'waiting_input' : state;
  const link = el(
    'a',
    { class: 'task', href: linkTo('tasks', task.id), 'data-key': task.id },
    el(
      'span',
      {},
      el(
        'b',
        { class: `state ${shown}` },
        shown === 'waiting_input' && asks ? 'needs a person' : shown.replace('_', ' '),
      ),
    ),
    el('span', { class: 'goal' }, goal || id),
    el('span', { class: 'kicker' }, [goal && id, agent, localTime(startedAt), took].filter(Boolean).join(' · ')),
  );
  return el('li', {}, link);
}
