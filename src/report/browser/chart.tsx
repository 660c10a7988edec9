// Where a task's time and tokens went.
import type { VNode } from 'preact';
import { duration, formatNumber, pluralise, price, totalUsage } from '../format.js';
import { groupBy } from '../trace.js';
import type { Entry, RoleUsage, TracedTask } from '../types.js';
import { ArrowKeys, Figures, Panel } from './parts.js';
import { useReport } from './selection.js';

interface Scale {
  /** From a time to a percentage of the chart's width. */
  place(time: number): number;
  /** The idle stretches that are drawn shorter than they were. */
  breaks: [from: number, to: number][];
  ticks: number[];
}

const minBreak = 10_000;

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

/** One step's spans, or without `stepId` those of the task itself. */
interface Lane {
  task: TracedTask;
  stepId?: string;
  depth: number;
  spans: Entry[];
}

function placed({ place }: Scale, from: number, to = from): { left: string; width: string } {
  return { left: `${place(from)}%`, width: `${place(to) - place(from)}%` };
}

export function ChartPanel(): VNode | null {
  const { tasks, entries, startedAt, endedAt } = useReport().report;
  const spans = entries.filter(({ until, open }) => until !== undefined || open);
  if (spans.length === 0) return null;
  const work = spans.filter(({ kind }) => kind === 'call' || kind === 'decision');
  const scale = scaleOf(
    startedAt,
    endedAt,
    work.map(({ at, until = endedAt }) => [at, until]),
  );

  const byTask = groupBy(spans, ({ taskId }) => taskId);
  const byId = new Map(tasks.map((task) => [task.id, task]));
  const lanesOf = (task: TracedTask | undefined, depth: number): Lane[] =>
    task
      ? [...groupBy(byTask.get(task.id) ?? [], ({ stepId = '' }) => stepId).values()].flatMap((own) => [
          { task, stepId: own[0]?.stepId, depth, spans: own },
          ...own.flatMap(({ subAgent = '' }) => lanesOf(byId.get(subAgent), depth + 1)),
        ])
      : [];

  const keys = Object.entries(legend).map(([name, meaning]) => (
    <span>
      <i class={`bar ${name}`} />
      {meaning}
    </span>
  ));
  const shortened = scale.breaks.slice(0, 8).map(([from, to]) => duration(to - from));
  return (
    <Panel title="Time" controls={<div class="legend">{keys}</div>}>
      <ArrowKeys class="chart" label="Time by step">
        <div class="axis">
          <div>
            {scale.ticks.map((time) => (
              <span style={placed(scale, time)}>{time > startedAt ? duration(time - startedAt) : '0'}</span>
            ))}
          </div>
        </div>
        <div class="lanes">
          <div class="grid">
            {scale.ticks.map((time) => (
              <span class="line" style={placed(scale, time)} />
            ))}
            {scale.breaks.map(([from, to]) => (
              <span class="break" style={placed(scale, from, to)} />
            ))}
          </div>
          {lanesOf(tasks[0], 0).map((lane) => (
            <LaneRow key={`${lane.task.id} ${lane.stepId}`} scale={scale} {...lane} />
          ))}
        </div>
      </ArrowKeys>
      {shortened.length > 0 && <p class="caption">Shaded: {shortened.join(', ')} of waiting, drawn shorter.</p>}
    </Panel>
  );
}

function LaneRow({ scale, task, stepId, depth, spans }: Lane & { scale: Scale }): VNode {
  const { report, opens } = useReport();
  const laneEnds: number[] = [];
  const bars = spans.flatMap(({ position, at, until = report.endedAt, since = at, kind, tone, text }) => {
    // A retry stays in the lane of the attempt before it, where that is free.
    const free = laneEnds.includes(since) ? laneEnds.indexOf(since) : laneEnds.findIndex((end) => end <= since);
    const lane = free >= 0 ? free : Math.min(laneEnds.length, maxLanes - 1);
    laneEnds[lane] = until;
    const bar = (name: string, from: number, to: number, title: string): VNode => (
      <span
        class={`bar ${name}`}
        aria-hidden="true"
        title={`${title} (${duration(to - from)})`}
        style={{ ...placed(scale, from, to), top: `${lane * laneHeight}px` }}
        onClick={opens({ kind: 'entry', position })}
      />
    );
    const main = bar(kind === 'call' && tone ? tone : kind, at, until, text);
    return since < at ? [bar('backoff', since, at, 'Waits to retry'), main] : [main];
  });
  const name = stepId === undefined ? task.agent : depth > 0 ? `${task.agent}: ${stepId}` : stepId;
  const retries = spans.filter(({ since }) => since !== undefined).length;
  const ariaLabel = `${name}, from ${duration((spans[0]?.at ?? 0) - report.startedAt)}, ${pluralise(spans.length, 'span')}${retries > 0 ? `, ${retries} retried` : ''}`;
  return (
    <button
      type="button"
      class={stepId === undefined ? 'lane own' : 'lane'}
      aria-label={ariaLabel}
      onClick={opens({ kind: 'step', taskId: task.id, stepId })}
    >
      <span class="name" title={name} style={{ paddingLeft: `${8 + depth * 12}px` }}>
        {name}
      </span>
      <span class="track" style={{ height: `${laneEnds.length * laneHeight - 3}px` }}>
        {bars}
      </span>
    </button>
  );
}

export function UsagePanel(): VNode {
  const { usage, entries } = useReport().report;
  const calls = entries.filter(({ kind }) => kind === 'call');
  const total = totalUsage('all', usage);
  const tokensOf = ({ inputTokens, outputTokens }: RoleUsage): number => inputTokens + outputTokens;
  const max = Math.max(1, ...usage.map(tokensOf));
  const figures = {
    'Tool calls': formatNumber(calls.length),
    Retries: formatNumber(calls.filter(({ since }) => since !== undefined).length),
    'Model calls': formatNumber(total.modelCalls),
    Tokens: formatNumber(tokensOf(total)),
    Cost: total.cost !== undefined && price(total.cost),
  };
  const row = (role: RoleUsage): VNode => (
    <tr>
      <th scope="row">{role.role}</th>
      <td class="share">
        {role !== total && tokensOf(role) > 0 && (
          <i class="bar decision" style={{ width: `${(100 * tokensOf(role)) / max}%` }} />
        )}
      </td>
      {[role.decisions, role.modelCalls, role.inputTokens, role.outputTokens].map((count) => (
        <td>{formatNumber(count)}</td>
      ))}
      <td>{role.cost === undefined ? '–' : price(role.cost)}</td>
      <td>{duration(role.latencyMs)}</td>
    </tr>
  );
  const names = ['Role', 'Tokens', 'Decisions', 'Calls', 'In', 'Out', 'Cost', 'Latency'];
  return (
    <Panel title="Calls, tokens and cost">
      <Figures figures={figures} />
      {usage.length > 0 && (
        <div class="table">
          <table>
            <thead>
              <tr>
                {names.map((name) => (
                  <th scope="col">{name}</th>
                ))}
              </tr>
            </thead>
            <tbody>{usage.map(row)}</tbody>
            <tfoot>{row(total)}</tfoot>
          </table>
        </div>
      )}
    </Panel>
  );
}

/** A day's wait would leave no room for seconds of work, so long idle stretches are shortened. */
function scaleOf(start: number, end: number, work: [from: number, to: number][]): Scale {
  const idle: [number, number][] = [];
  let reached = start;
  for (const [from, to] of [...work.toSorted(([a], [b]) => a - b), [end, end] as const]) {
    if (from - reached > minBreak) idle.push([reached, from]);
    reached = Math.max(reached, to);
  }
  const busy = Math.max(
    1_000,
    idle.reduce((rest, [from, to]) => rest - (to - from), end - start),
  );
  const breaks = idle.filter(([from, to]) => to - from > busy);
  const drawnAs = busy / Math.max(5, breaks.length);
  const stretch = (time: number): number =>
    breaks.reduce((drawn, [from, to]) => {
      const passed = Math.max(0, Math.min(time, to) - from);
      return drawn - passed + (passed / (to - from)) * drawnAs;
    }, time - start);
  const whole = Math.max(1, stretch(end));
  const place = (time: number): number => (100 * stretch(time)) / whole;

  const candidates = breaks.length > 0 ? [start, ...breaks.flat(), end] : roundTimes(start, end);
  let last = Number.NEGATIVE_INFINITY;
  const ticks = candidates.filter((time) => {
    const hasRoom = place(time) - last >= 10 && place(time) <= 94;
    if (hasRoom) last = place(time);
    return hasRoom;
  });
  return { place, breaks, ticks };
}

function roundTimes(start: number, end: number): number[] {
  const seconds = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1_800, 3_600, 10_800, 21_600];
  const least = (end - start) / 8;
  const interval = seconds.map((each) => each * 1_000).find((each) => each >= least) ?? least;
  return Array.from({ length: 9 }, (_, index) => start + index * interval);
}
