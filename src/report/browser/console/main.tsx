import { type ComponentChildren, options, render, type VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { escapeControls, formatNumber } from '../../format.js';
import { followNews, read, setup, useLive } from './api.js';
import { Chat } from './chat.js';
import { describeHalt, HaltsAndCaps } from './halts.js';
import { Inbox } from './inbox.js';
import { NewTask } from './new-task.js';
import { Replay } from './replay.js';
import { keepScrollPositions, linkTo, type Route, useRoute } from './routes.js';
import { TaskList } from './task-list.js';
import { TaskPage } from './task-page.js';

interface Section {
  name: string;
  title: string;
  View(route: Route): VNode;
}

function Tasks(route: Route): VNode {
  return route.path[1] ? <TaskPage id={route.path[1]} /> : <TaskList {...route} />;
}

const home: Section = { name: 'inbox', title: 'Inbox', View: Inbox };
const starting: Section[] = [
  { name: 'new', title: 'New task', View: NewTask },
  { name: 'chat', title: 'Chat', View: Chat },
];
const sections: Section[] = [
  home,
  { name: 'tasks', title: 'Tasks', View: Tasks },
  ...(setup.can.includes('start') && setup.agents?.length !== 0 ? starting : []),
  { name: 'halts', title: 'Halts and caps', View: HaltsAndCaps },
  { name: 'replay', title: 'Replay', View: Replay },
];

function Bar({ current }: { current: Section }): VNode {
  const [problem, setProblem] = useState<string>();
  useEffect(() => void followNews(setProblem), []);
  const waiting = useLive('count', (signal) => read('inbox', { count: 1 }, signal)).data?.counts.all ?? 0;
  const [halt, ...others] = useLive('halts', (signal) => read('halts', {}, signal)).data ?? [];
  return (
    <div class="top">
      <nav aria-label="Console">
        <b class="brand">Ynuo</b>
        {sections.map((section) => (
          <a key={section.name} href={linkTo([section.name])} aria-current={section === current ? 'page' : undefined}>
            {section.title}
            {section === home && waiting > 0 && <span class="badge">{formatNumber(waiting)}</span>}
          </a>
        ))}
        <span class="user">{setup.user}</span>
      </nav>
      <p class="banner" role="status">
        {problem && `What you see may be out of date. ${problem}`}
      </p>
      <p class="banner halted" role="status">
        {halt &&
          `Halted: ${describeHalt(halt)}${others.length > 0 ? `, and ${others.length} more` : ''}. ${halt.reason}`}
      </p>
    </div>
  );
}

function Console(): VNode {
  const { visit, path, query } = useRoute();
  const current = sections.find(({ name }) => name === path[0]) ?? home;
  const content = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    document.title = `${escapeControls((current.name === 'tasks' && path[1]) || current.title)} · Ynuo`;
    if (visit > 0) content.current?.focus({ preventScroll: true });
  }, [visit]);
  return (
    <>
      <Bar current={current} />
      <div key={visit} ref={content} class="content" tabindex={-1}>
        <current.View path={[current.name, ...path.slice(1)]} query={query} />
      </div>
    </>
  );
}

function escapeTexts(children: ComponentChildren): ComponentChildren {
  if (Array.isArray(children)) return children.map(escapeTexts);
  return typeof children === 'string' ? escapeControls(children) : children;
}

// Every text passes here, so no view can forget to spell out the characters that would reorder a line.
options.vnode = ({ props }) => {
  if (props?.children) props.children = escapeTexts(props.children);
};
keepScrollPositions();
render(<Console />, document.body.appendChild(document.createElement('div')));
