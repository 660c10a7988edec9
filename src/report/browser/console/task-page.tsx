import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { TaskEvent } from '../../../core/events.js';
import type { Json } from '../../../core/json.js';
import { hasEnded, isUnsettled } from '../../../core/task.js';
import type { TaskAction, TaskView } from '../../console-api.js';
import { storedFields } from '../../entries.js';
import { reportOf } from '../../report.js';
import type { Report } from '../../types.js';
import { Time } from '../parts.js';
import { ReportView } from '../report-view.js';
import { command, hasStatus, type Live, read, refreshViews, useLive } from './api.js';
import { readJson } from './argument-fields.js';
import { Button, Check, Dialog, Field, Problem, type Typed, useAttempt } from './forms.js';
import { Labels, Loading } from './lists.js';
import { RequestList } from './request-list.js';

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

/** Pause, replan and abort, as far as the user may, and the link to the Temporal UI. */
function TaskControls({ view: { snapshot, barred, uiLink } }: { view: TaskView }): VNode {
  const { id: task, status } = snapshot;
  const attempt = useAttempt();
  const [asked, setAsked] = useState<'replan' | 'abort'>();
  const toggle = status.state === 'paused' ? 'resume' : 'pause';
  const offers = (action: TaskAction): boolean =>
    !barred[action] && !hasEnded(status.state) && (action === 'abort' || status.state !== 'rolling_back');
  // An abort must not wait behind a pause that no worker takes, so the dialogs have an attempt of their own.
  const dialog = { attempt: useAttempt(), cancel: () => setAsked(undefined) };
  const finish = (): void => {
    setAsked(undefined);
    refreshViews();
  };
  const replan = (typed: Typed): Promise<void> =>
    command('replan', { task, reason: typed('reason'), plan: readJson(typed('plan'), 'The plan') }).then(finish);
  const abort = (typed: Typed): Promise<void> =>
    command('abort', { task, reason: typed('reason'), rollback: typed('rollback') !== '' }).then(finish);
  return (
    <div class="controls" aria-busy={attempt.isBusy}>
      <div class="actions">
        {offers(toggle) && (
          <Button onClick={() => attempt.run(() => command(toggle, { task }).then(refreshViews))}>
            {toggle === 'pause' ? 'Pause' : 'Resume'}
          </Button>
        )}
        {offers('replan') && <Button onClick={() => setAsked('replan')}>Replan</Button>}
        {offers('abort') && (
          <Button kind="danger" onClick={() => setAsked('abort')}>
            Abort
          </Button>
        )}
        {uiLink && (
          <a href={uiLink} target="_blank" rel="noreferrer">
            Open in the Temporal UI
          </a>
        )}
      </div>
      <Problem text={attempt.problem ?? (asked ? undefined : dialog.attempt.problem)} />
      {asked === 'replan' && (
        <Dialog {...dialog} title="Change the plan" action="Replan" submit={replan}>
          <Field
            label="What should change"
            name="reason"
            rows={3}
            hint="The agent's model rewrites the steps that have not finished."
          />
          <details>
            <summary>Bring the new steps yourself</summary>
            <Field label="Plan" name="plan" hint="As JSON. No model is needed then." isJson />
          </details>
        </Dialog>
      )}
      {asked === 'abort' && (
        <Dialog {...dialog} title="Abort this task?" action="Abort the task" isDangerous submit={abort}>
          <Field label="Reason" name="reason" hint="Optional." />
          {barred.undo ? (
            <p>Its writes stay in force. {barred.undo}</p>
          ) : (
            <Check label="Undo the writes that it has made" name="rollback" initial />
          )}
        </Dialog>
      )}
    </div>
  );
}
