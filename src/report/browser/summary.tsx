// The top of the report: what the task is, how it stands, and what needs someone.
import type { VNode } from 'preact';
import { asText, clip, isObject, type Json } from '../../core/json.js';
import type { TaskState } from '../../core/task.js';
import { duration, formatNumber, pluralise, spellInvisible } from '../format.js';
import type { Diagnosis, TracedTask } from '../types.js';
import { Figures, Panel, Time } from './parts.js';
import { useReport } from './selection.js';
import { ValueView } from './values.js';

const stateNames: Partial<Record<TaskState, string>> = {
  created: 'not started',
  executing: 'working',
  waiting_input: 'needs a person',
  finalizing: 'finishing',
  rolling_back: 'undoing',
};
const troubles: Diagnosis['kind'][] = ['failed', 'in_force', 'unknown', 'unmet'];

/** A task that was given only a plan is named for the tools and agents in it. */
function titleOf({ id, goal, template, plans }: TracedTask): string {
  if (goal) return goal;
  if (template !== undefined) return `Template ${template}`;
  const labels = [...new Set(plans[0]?.steps.map(({ label }) => label))];
  return labels.length > 0 ? clip(`Plan: ${labels.join(', ')}`, 100) : id;
}

export function Header(): VNode {
  const { tasks, startedAt, endedAt, writes, stop, attention } = useReport().report;
  const [{ id, agent, goal, state, plans }] = tasks;
  const steps = plans.at(-1)?.steps ?? [];
  const { effects = [], effectsOmitted, notRehearsed } = writes ?? {};
  const share = (all: { status: string }[], wanted: string): string =>
    `${formatNumber(all.filter(({ status }) => status === wanted).length)} of ${formatNumber(all.length)}`;
  const figures = {
    [state === 'created' ? 'Waited' : 'Time']: duration(endedAt - startedAt),
    [notRehearsed ? 'Steps tried' : 'Steps done']: steps.length > 0 && share(steps, 'completed'),
    'Writes undone': !effectsOmitted && effects.some(({ status }) => status === 'undone') && share(effects, 'undone'),
  };
  return (
    <header>
      <p class="kicker">
        <b class={`state ${state}`}>{stop?.as ?? stateNames[state] ?? state}</b>{' '}
        {state !== 'failed' && attention.some(({ kind }) => troubles.includes(kind)) && (
          <b class="trouble">with problems</b>
        )}
        {id} · {agent} · <Time at={startedAt} />
      </p>
      <h1 class={goal.length > 200 ? 'lengthy' : ''}>{titleOf(tasks[0])}</h1>
      {notRehearsed && <p class="dry-run">This is a dry run. Nothing was written.</p>}
      <Figures figures={figures} />
    </header>
  );
}

const titles: Partial<Record<Diagnosis['kind'], string>> = {
  person: 'waits for a person',
  in_force: 'still in force',
  not_sent: 'never sent',
  unknown: 'unknown outcome',
  unmet: 'goal not met',
};

export function Pointers({ showProblems }: { showProblems(): void }): VNode {
  const { report, opens } = useReport();
  const pointers = report.attention.map(({ kind, step, message, commands = [], entry, more, args, input }) => (
    <div class={`pointer ${kind}`}>
      <div class="head">
        <b>{`${titles[kind] ?? kind.replace('_', ' ')}${step ? ` at ${step}` : ''}`}</b>
        {entry !== undefined && (
          <button type="button" class="link" onClick={opens({ kind: 'entry', position: entry })}>
            Details
          </button>
        )}
        {!!more && kind !== 'unmet' && (
          <button type="button" class="link" onClick={showProblems}>
            List the problems
          </button>
        )}
      </div>
      <p>{message}</p>
      {input && (
        <p>
          With <code>{input}</code>
        </p>
      )}
      {args !== undefined && <ValueView value={args} />}
      {commands.length > 0 && <pre>{commands.join('\n')}</pre>}
    </div>
  ));
  return <>{pointers}</>;
}

/** What the steps of an open task are doing now, as far as they say. */
export function ActivityPanel(): VNode | null {
  const { tasks, result } = useReport().report;
  const busy = (result ? [] : (tasks[0].plans.at(-1)?.steps ?? [])).filter(
    ({ status, items, waitsFor, progress }) =>
      (status === 'running' || status === 'waiting') && (items || waitsFor || progress !== undefined),
  );
  if (busy.length === 0) return null;
  const rows = busy.map(({ id, items, waitsFor, progress }) => {
    const share = shareOf(progress) ?? (items && items.done / items.total);
    const texts = [
      items && `${formatNumber(items.done)} of ${pluralise(items.total, 'item')}`,
      progress !== undefined && progressText(progress),
      waitsFor && `Waits for ${waitsFor}`,
    ];
    return (
      <div key={id}>
        <dt>{id}</dt>
        <dd>
          {Number.isFinite(share) && <progress value={share} aria-label={`Progress of ${id}`} />}
          {texts.filter(Boolean).join(' · ')}
        </dd>
      </div>
    );
  });
  return (
    <Panel title="Now">
      <dl class="activity">{rows}</dl>
    </Panel>
  );
}

function progressText(progress: Json): string {
  if (!isObject(progress)) return asText(progress);
  const { done, total, ...rest } = progress;
  if (typeof done === 'number' && typeof total === 'number')
    return [`${formatNumber(done)} of ${formatNumber(total)}`, progressText(rest as Json)].filter(Boolean).join(', ');
  return Object.entries(progress)
    .map(([name, value]) => `${spellInvisible(name)} ${asText(value)}`)
    .join(', ');
}

/** Progress may be any value. Only `{ done, total }` and `{ percent }` say how much is left. */
function shareOf(progress?: Json): number | undefined {
  if (!isObject(progress)) return undefined;
  const { done, total, percent } = progress;
  if (typeof percent === 'number') return percent / 100;
  return typeof done === 'number' && typeof total === 'number' && total > 0 ? done / total : undefined;
}
