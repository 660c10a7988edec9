import type { VNode } from 'preact';
import type { InboxFilter } from '../../console-api.js';
import { formatNumber, pluralise } from '../../format.js';
import { read, useLive } from './api.js';
import { Filter, Loading, Pages, ScopeNote, Search } from './lists.js';
import { kindNames, RequestList } from './request-list.js';
import type { Route } from './routes.js';

const pageSize = 20;

function listCounts(counts: Record<string, number> = {}, names?: Record<string, string>): [string, string, number][] {
  return Object.entries(counts)
    .map(([name, count]): [string, string, number] => [name, names?.[name] ?? name, count])
    .sort(([one], [other]) => one.localeCompare(other));
}

export function Inbox(route: Route): VNode {
  const { search, kind, tool, agent, show, order, after } = route.query;
  const filter = { search, kind, tool, agent, mine: show === 'mine', newestFirst: order === 'newest' } as InboxFilter;
  const live = useLive(JSON.stringify(route.query), (signal) =>
    read('inbox', { ...filter, after, count: pageSize }, signal),
  );
  const { items = [], counts, matching = 0, next } = live.data ?? {};
  const total = pluralise(counts?.all ?? 0, 'open request');
  const shown = items.length < matching ? `, ${items.length} on this page` : '';
  const none = matching > 0 ? 'This page has no more requests.' : 'No open request matches.';
  return (
    <main class="page">
      <div class="head">
        <h1>Inbox</h1>
        <p class="count" role="status">
          {counts && `${matching === counts.all ? total : `${formatNumber(matching)} of ${total}`}${shown}`}
        </p>
      </div>
      <search class="filters">
        <Search value={search} placeholder="Search by order, amount, label or goal" />
        <Filter
          name="show"
          label="Show"
          value={show}
          options={[
            ['', 'For anyone'],
            ['mine', 'For me', counts?.mine],
          ]}
        />
        <Filter
          name="kind"
          label="Kind"
          value={kind}
          options={[['', 'Any kind'], ...listCounts(counts?.kinds, kindNames)]}
        />
        <Filter name="tool" label="Action" value={tool} options={[['', 'Any action'], ...listCounts(counts?.tools)]} />
        <Filter name="agent" label="Agent" value={agent} options={[['', 'Any agent'], ...listCounts(counts?.agents)]} />
        <Filter
          name="order"
          label="Order"
          value={order}
          options={[
            ['', 'Oldest first'],
            ['newest', 'Newest first'],
          ]}
        />
      </search>
      <ScopeNote />
      <Loading live={live} />
      <RequestList key={live.key} requests={items} linksToTask />
      {counts && items.length === 0 && <p class="empty">{counts.all === 0 ? 'Nothing waits for a person.' : none}</p>}
      <Pages route={route} next={next} />
    </main>
  );
}
