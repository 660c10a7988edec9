import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { duration, formatNumber } from '../format.js';
import type { Entry } from '../types.js';
import { ArrowKeys, Panel, Tabs } from './parts.js';
import { useReport } from './selection.js';

const views: Record<string, (entry: Entry) => boolean> = {
  Main: ({ minor }) => !minor,
  Decisions: ({ kind }) => kind === 'decision',
  Problems: ({ tone }) => tone !== undefined,
  All: () => true,
};
const viewNames = Object.fromEntries(Object.keys(views).map((name) => [name, name]));

/** Each rise of `problemRequests` shows the problems, and moves the focus to the first. */
export function LogPanel({ problemRequests }: { problemRequests: number }): VNode {
  const { report, placeOf } = useReport();
  const [view, setView] = useState('Main');
  const [search, setSearch] = useState('');
  const body = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (problemRequests === 0) return;
    setSearch('');
    setView('Problems');
    requestAnimationFrame(() => body.current?.querySelector('button')?.focus());
  }, [problemRequests]);

  const wanted = search.trim().toLowerCase();
  const isFound = (entry: Entry): boolean =>
    [placeOf(entry), entry.text, ...entry.facts.map(([, text]) => text)].join('\n').toLowerCase().includes(wanted);
  const isInView = views[view];
  const shown = report.entries.filter((entry) => isInView?.(entry) && (!wanted || isFound(entry)));
  const controls = (
    <>
      <input
        type="search"
        placeholder="Find a step or text"
        aria-label="Find in the log"
        value={search}
        onInput={({ currentTarget }) => setSearch(currentTarget.value)}
      />
      <Tabs name="Show" options={viewNames} value={view} choose={setView} />
    </>
  );
  return (
    <Panel title="Log" controls={controls}>
      <div class="log" ref={body}>
        <Rows label="Entries" entries={shown} />
      </div>
      {/* Announced only for a search, since the count of a live log changes all the time. */}
      <p class="caption" role={search ? 'status' : undefined}>
        {formatNumber(shown.length)} of {formatNumber(report.entries.length)} shown.
      </p>
    </Panel>
  );
}

export function Rows({ label, entries }: { label: string; entries: Entry[] }): VNode {
  const { report, placeOf, opens } = useReport();
  const rows = entries.map((entry) => {
    const { position, at, until, kind, tone = '', text, item, input } = entry;
    return (
      <button type="button" key={position} class={`row ${kind} ${tone}`} onClick={opens({ kind: 'entry', position })}>
        <span class="when">+{duration(at - report.startedAt)}</span>
        <span class="where">{placeOf(entry)}</span>
        <span class="what">
          {text}
          {input && (tone || item !== undefined) && <small> {input}</small>}
        </span>
        <span class="took">{until !== undefined && duration(until - at)}</span>
      </button>
    );
  });
  return (
    <ArrowKeys class="rows" label={label}>
      {rows}
    </ArrowKeys>
  );
}
