import type { VNode } from 'preact';
import type { TaskState } from '../../../core/task.js';
import type { ListedTask, TaskListFilter, Trouble } from '../../console-api.js';
import { duration, pluralise } from '../../format.js';
import { Tabs, Time } from '../parts.js';
import { read, setup, useLive } from './api.js';
import { Filter, Labels, Loading, Pages, ScopeNote, Search } from './lists.js';
import { linkTo, type Route, setFilter } from './routes.js';

const pageSize = 50;
const stateNames: Partial<Record<TaskState, string>> = {
  created: 'not begun',
  executing: 'working',
  waiting_retry: 'will try again',
  waiting_input: 'waiting',
  finalizing: 'finishing',
  rolling_back: 'undoing',
};

function describeTrouble({
  failedItems,
  failedUndos,
  unknownWrites,
  strandedWrites,
  unmetGoals,
  held,
}: Trouble): string[] {
  return [
    failedItems && `${pluralise(failedItems, 'item')} failed`,
    failedUndos && `${pluralise(failedUndos, 'write')} not undone`,
    unknownWrites && `${pluralise(unknownWrites, 'write')} with an unknown outcome`,
    strandedWrites && `${pluralise(strandedWrites, 'write')} left in force`,
    unmetGoals && `${pluralise(unmetGoals, 'goal')} not met`,
    held,
  ].filter((text) => typeof text === 'string');
}

function TaskRow({ task }: { task: ListedTask }): VNode {
  const { id, title, agent, principal, labels, state, asks, startedAt, endedAt } = task;
  const trouble = describeTrouble(task.trouble);
  const took = endedAt && `took ${duration(Date.parse(endedAt) - Date.parse(startedAt))}`;
  const facts = [agent, principal && `for ${principal}`, took, title !== id && id];
  // A task is executing while any branch runs, even if another waits for a person.
  const [tone, name] =
    asks > 0 && state !== 'paused'
      ? ['warning', 'needs a person']
      : state === 'done' && trouble.length > 0
        ? ['warning', 'done in part']
        : [state, stateNames[state] ?? state];
  return (
    <a class="task" href={linkTo(['tasks', id])}>
      <span>
        <b class={`state ${tone}`}>{name}</b>
      </span>
      <span class="goal">
        {title} <Labels labels={labels} />
      </span>
      {trouble.length > 0 && <span class="troubles">{trouble.join(' · ')}</span>}
      <span class="kicker">
        <Time at={startedAt} /> · {facts.filter(Boolean).join(' · ')}
      </span>
    </a>
  );
}

export function TaskList(route: Route): VNode {
  const { search, agent, show = '', after } = route.query;
  const only = show === 'open' || show === 'trouble' ? show : undefined;
  const filter: TaskListFilter = { search, agent, only, dryRun: show === 'dry' };
  const live = useLive(JSON.stringify(route.query), (signal) =>
    read('tasks', { ...filter, after, count: pageSize }, signal),
  );
  const agents = setup.agents?.map(({ name }): [string, string] => [name, name]) ?? [];
  return (
    <main class="page">
      <div class="head">
        <h1>Tasks</h1>
        <Tabs
          name="Show"
          value={show}
          options={{ '': 'All', open: 'Open', trouble: 'In trouble', dry: 'Dry runs' }}
          choose={(value) => setFilter('show', value)}
        />
      </div>
      <search class="filters">
        <Search value={search} placeholder="Search by goal, label or ID" />
        {(agents.length > 1 || agent) && (
          <Filter name="agent" label="Agent" value={agent} options={[['', 'Any agent'], ...agents]} />
        )}
      </search>
      <ScopeNote />
      <Loading live={live} />
      <ul class="listing">
        {live.data?.items.map((task) => (
          <li key={task.id}>
            <TaskRow task={task} />
          </li>
        ))}
      </ul>
      {live.data?.items.length === 0 && (
        <p class="empty">
          {Object.keys(route.query).length > 0 ? 'No task matches. ' : 'There are no tasks yet.'}
          {search && <a href={linkTo(['tasks', search.trim()])}>Open the task with this ID</a>}
        </p>
      )}
      <Pages route={route} next={live.data?.next} />
    </main>
  );
}
