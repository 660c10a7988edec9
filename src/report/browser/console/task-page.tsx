import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { TaskEvent } from '../../../core/events.js';
import type { Json } from '../../../core/json.js';
import { isUnsettled } from '../../../core/result.js';
import type { TaskView } from '../../console-api.js';
import { storedFields } from '../../facts.js';
import { reportOf } from '../../report.js';
import type { Report } from '../../types.js';
import { ReportView } from '../report-view.js';
import { Time } from '../time.js';
import { hasStatus, read } from './api.js';
import { Labels, Loading } from './lists.js';
import { type Live, useLive } from './live.js';
import { RequestList } from './request-list.js';
import { TaskControls } from './task-controls.js';

/** The log tells of every change, apart from a tool's progress, a missing worker and a termination. */
export function chooseRefresh({ snapshot: { result, status }, isBilled }: TaskView): number | undefined {
  if (result) return !isBilled && result.effects.some(isUnsettled) ? 5_000 : undefined;
  if (status.warning || status.steps.some((step) => step.status === 'running')) return 2_000;
  return isBilled ? 60_000 : 5_000;
}

interface Log extends Live<TaskEvent[]> {
  /** A large input or output is read only once someone opens its entry. */
  fetchValues(refs: string[]): void;
  fetched: number;
}

function useLog(task: string, hasEnded: boolean): Log {
  const [{ events, asked }] = useState({ events: [] as TaskEvent[], asked: new Set<string>() });
  const [fetched, setFetched] = useState(0);
  const readValue = (ref: Json): Promise<Json> => read('value', { task, ref: `${ref}` });
  const live = useLive(`${hasEnded}`, async (signal) => {
    for (;;) {
      const after = events.at(-1)?.position ?? 0;
      const page = (await read('log', { task, after, wait: false, text: false }, signal)).parts as TaskEvent[];
      if (page.length === 0) return events;
      for (const { type, data = {} } of page) {
        if (data.stepsRef) data.steps = await readValue(data.stepsRef);
        if (type === 'task' && data.inputRef) data.input = await readValue(data.inputRef);
      }
      signal.throwIfAborted();
      events.push(...page);
    }
  });
  async function fetchValue(ref: string): Promise<void> {
    if (asked.has(ref)) return;
    asked.add(ref);
    const value = await readValue(ref).catch(() => undefined);
    asked.delete(ref);
    if (value === undefined) return;
    for (const { data = {} } of events)
      for (const name of storedFields) if (data[`${name}Ref`] === ref) data[name] = value;
    setFetched((count) => count + 1);
  }
  return { ...live, fetched, fetchValues: (refs) => void refs.map(fetchValue) };
}

/** A task's report, made anew in the page whenever its log or its status has changed. */
export function TaskPage({ id }: { id: string }): VNode {
  const live = useLive(id, (signal) => read('task', { task: id }, signal), { every: chooseRefresh });
  const view = live.data;
  const log = useLog(id, view?.snapshot.result !== undefined);
  const report = useMemo((): Report | undefined => {
    if (!view?.hasBegun || !log.data?.length) return undefined;
    const whole = reportOf(view.snapshot, log.data);
    // The requests have their cards.
    return { ...whole, attention: whole.attention.filter(({ kind }) => kind !== 'person') };
  }, [view, log.data?.length, log.fetched]);
  if (!view)
    return (
      <main class="page">
        {hasStatus(live.error, 404) && <h1>No such task</h1>}
        <Loading live={live} />
      </main>
    );

  const controls = (
    <>
      <Loading live={live} />
      <TaskControls view={view} />
      <RequestList requests={view.requests} />
    </>
  );
  if (report) {
    const about = (
      <p class="hint">
        {view.principal && `For ${view.principal} `}
        <Labels labels={view.labels} />
      </p>
    );
    return <ReportView report={report} controls={[about, controls]} fetchValues={log.fetchValues} />;
  }
  // Without a log there are no steps and no times to show, and a report would make some up.
  if (view.hasBegun && !log.data && !log.error)
    return (
      <main class="page">
        <Loading live={log} />
      </main>
    );
  const { status, result } = view.snapshot;
  const state = result
    ? `It has ended as ${result.status}. ${result.reason?.message ?? ''}`
    : !view.hasBegun && 'It has not begun: no worker has taken it yet.';
  return (
    <main class="page">
      <h1>{view.title}</h1>
      <p class="kicker">
        {id} · asked for at <Time at={view.startedAt} /> <Labels labels={view.labels} />
      </p>
      <p class="notice" role="status">
        {state} {status.warning?.message}
      </p>
      {log.error && <Loading live={log} />}
      {controls}
    </main>
  );
}
