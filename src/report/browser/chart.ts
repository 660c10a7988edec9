import { duration, pluralise } from '../format.js';
import type { Entry, TracedTask } from '../types.js';
import type { Details } from './details.js';
import { el, panel, withArrowKeys, withStyle } from './dom.js';
import { type Scale, scaleOf } from './scale.js';

const legend = {
  decision: 'model',
  call: 'tool',
  failure: 'failed attempt',
  backoff: 'wait to retry',
  wait: 'wait',
  order: 'work order',
};
const laneHeight = 14;
const maxLanes = 6;

export function chartPanel(details: Details): HTMLElement | undefined {
  const { tasks, entries, startedAt, endedAt } = details.report;
  const spans = entries.filter(({ until, open }) => until !== undefined || open);
  if (spans.length === 0) return undefined;
  const work = spans.filter(({ kind }) => kind === 'call' || kind === 'decision');
  const scale = scaleOf(
    startedAt,
    endedAt,
    work.map(({ at, until = endedAt }) => [at, until]),
  );

  const byTask = new Map(tasks.map(({ id }) => [id, new Map<string | undefined, Entry[]>()]));
  for (const span of spans) {
    const byStep = byTask.get(span.taskId);
    if (!byStep?.get(span.stepId)?.push(span)) byStep?.set(span.stepId, [span]);
  }
  const byId = new Map(tasks.map((task) => [task.id, task]));
  const rowsOf = (task: TracedTask | undefined, depth: number): HTMLElement[] =>
    task
      ? [...(byTask.get(task.id) ?? [])].flatMap(([stepId, own]) => [
          chartRow(details, scale, { task, stepId, depth }, own),
          ...own.flatMap(({ subAgent }) => rowsOf(byId.get(subAgent ?? ''), depth + 1)),
        ])
      : [];

  const at = (element: HTMLElement, from: number, to = from): HTMLElement => barAt(element, scale, from, to);
  const ticks = scale.ticks.map((time) =>
    at(el('span', {}, time > startedAt ? duration(time - startedAt) : '0'), time),
  );
  const lines = scale.ticks.map((time) => at(el('span', { class: 'line' }), time));
  const breaks = scale.breaks.map(([from, to]) => at(el('span', { class: 'break' }), from, to));
  const rows = el('div', { class: 'lanes' }, el('div', { class: 'grid' }, lines, breaks), rowsOf(tasks[0], 0));
  const chart = withArrowKeys(
    el('div', { class: 'chart', 'data-key': 'chart' }, el('div', { class: 'axis' }, el('div', {}, ticks)), rows),
  );
  const keys = Object.entries(legend).map(([name, meaning]) =>
    el('span', {}, el('i', { class: `bar ${name}` }), meaning),
  );
  const shortened = `Shaded: ${scale.breaks
    .map(([from, to]) => duration(to - from))
    .slice(0, 8)
    .join(', ')} of waiting, drawn shorter.`;
  return panel(
    'Time',
    [el('div', { class: 'legend' }, keys)],
    chart,
    breaks.length > 0 && el('p', { class: 'caption' }, shortened),
  );
}

function barAt(element: HTMLElement, { place }: Scale, from: number, to: number): HTMLElement {
  return withStyle(element, { left: `${place(from)}%`, width: `${place(to) - place(from)}%` });
}

function chartRow(
  details: Details,
  scale: Scale,
  { task, stepId, depth }: { task: TracedTask; stepId?: string; depth: number },
  spans: Entry[],
): HTMLElement {
  const laneEnds: number[] = [];
  const bars = spans.flatMap((entry) => {
    const { at, until = details.report.endedAt, since = at, kind, tone, text } = entry;
    // A retry stays in the lane of the attempt before it, where that is free.
    const free = laneEnds.includes(since) ? laneEnds.indexOf(since) : laneEnds.findIndex((end) => end <= since);
    const lane = free >= 0 ? free : Math.min(laneEnds.length, maxLanes - 1);
    laneEnds[lane] = until;
    const bar = (name: string, from: number, to: number, title: string): HTMLElement => {
      const element = barAt(
        el('span', { class: `bar ${name}`, title: `${title} (${duration(to - from)})` }),
        scale,
        from,
        to,
      );
      return details.opens(withStyle(element, { top: `${lane * laneHeight}px` }), () =>
        details.showEntry(entry.position),
      );
    };
    const main = bar(kind === 'call' && tone ? tone : kind, at, until, text);
    return since < at ? [bar('backoff', since, at, 'Waits to retry'), main] : [main];
  });
  const name = stepId === undefined ? task.agent : depth > 0 ? `${task.agent}: ${stepId}` : stepId;
  const retries = spans.filter(({ since }) => since !== undefined).length;
  const ariaLabel = `${name}, from ${duration((spans[0]?.at ?? 0) - details.report.startedAt)}, ${pluralise(spans.length, 'span')}${retries > 0 ? `, ${retries} retried` : ''}`;
  const row = el(
    'button',
    {
      class: stepId === undefined ? 'lane own' : 'lane',
      'aria-label': ariaLabel,
      'data-key': `lane:${task.id}:${stepId}`,
    },
    withStyle(el('span', { class: 'name', title: name }, name), { paddingLeft: `${8 + depth * 12}px` }),
    withStyle(el('span', { class: 'track' }, bars), { height: `${laneEnds.length * laneHeight - 3}px` }),
  );
  return details.opens(row, () => details.showStep(task.id, stepId));
}
