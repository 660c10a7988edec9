// What the lists have in common: search, filters, pages and ages.
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { formatNumber, pluralise } from '../../format.js';
import { formatTime } from '../parts.js';
import { hasStatus, type Live, setup } from './api.js';
import { Problem } from './forms.js';
import { linkTo, type Route, setFilter } from './routes.js';

/** Says that a view has no data yet, or why what it shows may be old. The banner tells of a server that is away. */
export function Loading({ live: { data, error } }: { live: Live<unknown> }): VNode | null {
  if (error && !hasStatus(error, 0)) return <Problem text={error.message} />;
  return data === undefined ? <p class="empty">Loading…</p> : null;
}

/** An empty list must not read as if nobody's task waited. */
export function ScopeNote(): VNode {
  const { agent, principal } = setup.scope;
  const limits = [agent && `of the agent ${agent}`, principal && `for ${principal}`].filter(Boolean);
  return <p class="hint">{limits.length > 0 && `You see only the tasks ${limits.join(' ')}.`}</p>;
}

export function Search({ value = '', placeholder }: { value?: string; placeholder: string }): VNode {
  const [text, setText] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => text === value || setFilter('search', text), 200);
    return () => clearTimeout(timer);
  }, [text]);
  return (
    <input
      type="search"
      aria-label="Search"
      placeholder={placeholder}
      value={text}
      onInput={({ currentTarget }) => setText(currentTarget.value)}
    />
  );
}

interface FilterProps {
  name: string;
  label: string;
  value?: string;
  /** The first has the value ''. */
  options: [value: string, label: string, count?: number][];
}

export function Filter({ name, label, value = '', options }: FilterProps): VNode {
  // A filter that nothing matches any more must still be seen to be on.
  const shown: typeof options = options.some(([one]) => one === value) ? options : [...options, [value, value, 0]];
  return (
    <select aria-label={label} value={value} onChange={({ currentTarget }) => setFilter(name, currentTarget.value)}>
      {shown.map(([option, text, count]) => (
        <option key={option} value={option}>
          {count === undefined ? text : `${text} (${formatNumber(count)})`}
        </option>
      ))}
    </select>
  );
}

export function Pages({ route: { path, query }, next }: { route: Route; next?: string }): VNode {
  return (
    <p class="pages">
      {query.after && <a href={linkTo(path, { ...query, after: undefined })}>First page</a>}
      {next && <a href={linkTo(path, { ...query, after: next })}>Next page</a>}
    </p>
  );
}

export function Labels({ labels = {} }: { labels?: Record<string, string> }): VNode[] {
  return Object.entries(labels).map(([name, value]) => (
    <span key={name} class="tag">
      {name}: {value}
    </span>
  ));
}

/** In whole minutes, hours or days. The smaller unit is used up to two of the larger. */
function describeSpan(milliseconds: number): string {
  const minutes = Math.floor(milliseconds / 60_000);
  if (minutes < 120) return minutes < 1 ? 'under a minute' : pluralise(minutes, 'minute');
  return minutes < 2_880 ? pluralise(Math.floor(minutes / 60), 'hour') : pluralise(Math.floor(minutes / 1_440), 'day');
}

export function Age({ since }: { since: string }): VNode {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 20_000);
    return () => clearInterval(timer);
  }, []);
  return (
    <time dateTime={since} title={formatTime(since)}>
      {describeSpan(now - Date.parse(since))}
    </time>
  );
}
