import type { ConsoleSetup } from '../../console-api.js';
import { escapeControls } from '../../escape.js';
import { type Child, el, fill } from '../dom.js';
import { ChatView } from './chat-view.js';
import { Inbox } from './inbox.js';
import { banner } from './poll.js';
import { currentRoute, linkTo } from './routes.js';
import { startView } from './start-view.js';
import { taskList } from './task-list.js';
import { TaskView } from './task-view.js';

interface Section {
  title: string;
  view(rest: string[], signal: AbortSignal): HTMLElement;
}

const { user, scope, agents }: ConsoleSetup = JSON.parse(document.getElementById('console')?.textContent ?? '');
const limits = [scope.agent && `of the agent ${scope.agent}`, scope.principal && `for ${scope.principal}`].filter(
  Boolean,
);
/** An empty list must not read as if nobody's task waited. */
const scopeNote = (): Child =>
  limits.length > 0 && el('p', { class: 'hint' }, escapeControls(`You see only the tasks ${limits.join(' ')}.`));
const inbox = new Inbox();
const home: Section = { title: 'Inbox', view: (_, signal) => inbox.view(signal, scopeNote()) };
const sections = new Map<string, Section>([
  ['inbox', home],
  [
    'tasks',
    {
      title: 'Tasks',
      view: ([id], signal) => (id ? new TaskView(id, signal, inbox.refresh).element : taskList(signal, scopeNote())),
    },
  ],
]);
if (agents?.length !== 0) {
  sections.set('new', { title: 'New task', view: () => startView(agents) });
  sections.set('chat', {
    title: 'Chat',
    view: (rest, signal) => new ChatView(agents, rest, signal, inbox.refresh).element,
  });
}

const links = new Map(
  [...sections].map(([name, section]) => [
    section,
    el('a', { href: linkTo(name) }, section.title, section === home && inbox.badge),
  ]),
);
const content = el('div', { class: 'content', tabindex: '-1' });
let leaving = new AbortController();

function show(): void {
  leaving.abort();
  leaving = new AbortController();
  const [name = '', ...rest] = currentRoute();
  const current = sections.get(name) ?? home;
  for (const [section, link] of links) link.ariaCurrent = section === current ? 'page' : null;
  document.title = `${escapeControls((name === 'tasks' && rest[0]) || current.title)} · Ynuo`;
  fill(content, current.view(rest, leaving.signal));
}

addEventListener('hashchange', () => {
  show();
  scrollTo(0, 0);
  content.focus({ preventScroll: true });
});
const bar = el(
  'nav',
  { 'aria-label': 'Console' },
  el('b', { class: 'brand' }, 'Ynuo'),
  [...links.values()],
  el('span', { class: 'user' }, escapeControls(user)),
);
document.body.prepend(el('div', { class: 'top' }, bar, banner), content);
show();
