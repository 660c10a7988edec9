// What the details pane shows of an entry, a write or a step.
import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { duration, isUnder, pluralise, withItem } from '../format.js';
import type { Entry } from '../types.js';
import { Rows } from './log.js';
import { formatTime } from './parts.js';
import { type Choice, useReport } from './selection.js';
import { TextView, ValueView } from './values.js';

type Chosen<Kind> = Extract<Choice, { kind: Kind }> & { fetchValues?: FetchValues };
export type FetchValues = (refs: string[]) => void;

/** A step with more events than this has its problems listed first. */
const fewEvents = 12;

export function Details({ choice, fetchValues }: { choice: Choice; fetchValues?: FetchValues }): VNode {
  if (choice.kind === 'entry') return <EntryDetails {...choice} fetchValues={fetchValues} />;
  return choice.kind === 'write' ? <WriteDetails {...choice} fetchValues={fetchValues} /> : <StepDetails {...choice} />;
}

function EntryDetails({ position, fetchValues }: Chosen<'entry'>): VNode | null {
  const { report, placeOf } = useReport();
  const entry = report.entries.find((one) => one.position === position);
  useValues(entry, fetchValues);
  if (!entry) return null;
  const { at, until, open, kind, text, facts } = entry;
  const span = until === undefined ? (open ? ', not yet over' : '') : `, for ${duration(until - at)}`;
  const title = kind === 'decision' ? (text.split('. ')[0] ?? text) : text;
  return <Facts context={[kind, placeOf(entry)]} title={title} facts={[...facts, ['Time', formatTime(at) + span]]} />;
}

function WriteDetails({ requestId, stepId, item, fetchValues }: Chosen<'write'>): VNode | null {
  const { writes, entries } = useReport().report;
  const write = writes?.effects.find(
    (one) => one.requestId === requestId && one.stepId === stepId && one.item === item,
  );
  const own = entries.filter((entry) => entry.requestId === requestId);
  // The ledger has large arguments only by reference, and the call's entry has their start.
  const call = write?.argsRef ? own[0] : undefined;
  useValues(call, fetchValues);
  if (!write) return null;
  const input = call?.facts.filter(([name]) => name === 'Input') ?? [];
  const facts: Entry['facts'] = [['Note', write.message ?? ''], ['Request ID', requestId], ...input];
  return (
    <Facts context={['write', withItem(stepId, item)]} title={write.tool} facts={facts}>
      {write.args !== undefined && <ValueView value={write.args} />}
      <EntryList noun="event" entries={own} />
    </Facts>
  );
}

function useValues(entry?: Entry, fetchValues?: FetchValues): void {
  useEffect(() => void (entry?.refs && fetchValues?.(entry.refs)), [entry?.position, entry?.refs?.join()]);
}

function StepDetails({ taskId, stepId, version }: Chosen<'step'>): VNode {
  const { report, placeOf } = useReport();
  const task = report.tasks.find(({ id }) => id === taskId) ?? report.tasks[0];
  const plans = task.plans.slice(0, version === undefined ? undefined : version + 1);
  const step = plans.flatMap(({ steps }) => steps).findLast(({ id }) => id === stepId);
  const entries = report.entries.filter((entry) =>
    entry.taskId === task.id ? entry.stepId === stepId : stepId && isUnder(placeOf(entry), task.path + stepId),
  );
  const isUnsent = step?.status === 'pending' && entries.some(({ unsent }) => unsent);
  const facts: Entry['facts'] = step
    ? [
        ['Status', isUnsent ? 'never sent' : step.status],
        ['Does', `${step.label}${step.forEach ? ', for each item' : ''}`],
        ['Needs', step.needs.join(', ')],
        ['Error', step.error ?? ''],
      ]
    : [['Goal', task.goal]];
  return (
    <Facts context={[step ? `${step.kind} step` : 'agent', task.path]} title={stepId ?? task.agent} facts={facts}>
      {entries.length > fewEvents && <EntryList noun="problem" entries={entries.filter(({ tone }) => tone)} />}
      {entries.length > 0 ? <EntryList noun="event" entries={entries} /> : <h3>Nothing has happened in it</h3>}
    </Facts>
  );
}

function EntryList({ noun, entries }: { noun: string; entries: Entry[] }): VNode | null {
  if (entries.length === 0) return null;
  return (
    <>
      <h3>{pluralise(entries.length, noun)}</h3>
      <Rows label={`${noun}s`} entries={entries} />
    </>
  );
}

interface FactsProps {
  context: string[];
  title: string;
  facts: Entry['facts'];
  children?: ComponentChildren;
}

function Facts({ context, title, facts, children }: FactsProps): VNode {
  const rows = facts.map(([name, text]) => {
    const isValue = name === 'Input' || name === 'Output';
    return (
      text !== '' && (
        <div class={isValue || text.length > 60 ? 'long' : ''}>
          <dt>{name}</dt>
          <dd>{isValue ? <TextView text={text} /> : text}</dd>
        </div>
      )
    );
  });
  return (
    <>
      <p class="kicker">{context.filter(Boolean).join(' · ')}</p>
      <h2>{title}</h2>
      <dl>{rows}</dl>
      {children}
    </>
  );
}
