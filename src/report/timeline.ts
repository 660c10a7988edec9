// The timeline as text.
import { clip } from '../core/json.js';
import { counted, duration } from './browser/format.js';
import type { Entry, Pointer, Trace } from './model.js';
import { groupBy } from './trace.js';
import { visible, visibleLine } from './visible.js';

const marks = { failure: '✗', warning: '!' };
const textChars = 160;
/** A run of lines in which nothing went wrong is folded from this length on. */
const longRun = 12;
const keptAtEachEnd = 4;
const timeWidth = 9;

export function entryLine(entry: Entry, startedAt: number, indent = '', whole = false): string {
  const { at, until, open, tone, stepId, kind } = entry;
  const time = `+${duration(at - startedAt)}`.padStart(timeWidth);
  const text = whole || tone ? visibleLine(entry.text) : clip(visibleLine(entry.text), textChars);
  const took = until === undefined ? (open && kind === 'call' ? ' (no result yet)' : '') : ` (${duration(until - at)})`;
  return `${time} ${tone ? marks[tone] : ' '} ${indent}${stepId ? `[${visibleLine(stepId)}] ` : ''}${text}${took}`;
}

/** Text that lines up with the entries' own. */
export function aside(text: string, indent = ''): string {
  return `${' '.repeat(timeWidth + 3)}${indent}${text}`;
}

/** Shortens the long runs of routine items to their ends. */
export function folded<Item>(
  items: Item[],
  isRoutine: (item: Item) => boolean,
  linesOf: (item: Item) => string[],
  gap: (hidden: Item[]) => string,
): string[] {
  const runs: Item[][] = [[]];
  for (const item of items) isRoutine(item) ? runs.at(-1)?.push(item) : runs.push([item], []);
  return runs.flatMap((run) => {
    if (run.length < longRun) return run.flatMap(linesOf);
    const [head, tail] = [run.slice(0, keptAtEachEnd), run.slice(-keptAtEachEnd)];
    return [...head.flatMap(linesOf), gap(run.slice(keptAtEachEnd, -keptAtEachEnd)), ...tail.flatMap(linesOf)];
  });
}

/** In order of time, with each executor's entries under its order. With `drill`, those entries alone, in full. */
export function timelineLines({ tasks, entries, startedAt }: Trace, drill?: (entry: Entry) => boolean): string[] {
  const byTask = groupBy(entries.filter(drill ?? ((entry) => !entry.minor)), ({ taskId }) => taskId);
  const linesOfTask = (taskId: string, indent: string): string[] => {
    const own = byTask.get(taskId) ?? [];
    byTask.delete(taskId);
    return folded(
      own,
      ({ kind, tone, open }) => !drill && !tone && !open && (kind === 'call' || kind === 'decision'),
      (entry) => [
        entryLine(entry, startedAt, indent, drill !== undefined),
        ...(drill ? factLines(entry, indent) : []),
        ...(entry.executor ? linesOfTask(entry.executor, `${indent}│ `) : []),
      ],
      (hidden) => aside(`… ${counted(hidden.length, 'more call')} and decisions, none of which went wrong`, indent),
    );
  };
  // An executor whose order is not among the entries gets a heading instead.
  return tasks.flatMap(({ id, agent, path }, index) => {
    const lines = linesOfTask(id, index === 0 ? '' : '│ ');
    return index === 0 || lines.length === 0 ? lines : [aside(visibleLine(`${agent} (${path})`)), ...lines];
  });
}

function factLines({ facts }: Entry, indent: string): string[] {
  return facts.flatMap(([name, text]) =>
    visible(`${name}: ${text}`)
      .split('\n')
      .map((line, index) => aside(`${index === 0 ? '  ' : '    '}${line}`, indent)),
  );
}

export function pointerLines({ kind, step, message, commands = [] }: Pointer): string[] {
  const line = `  ${kind.replace('_', ' ').padEnd(11)} ${visibleLine(`${step ? `[${step}] ` : ''}${message}`)}`;
  return [line, ...commands.map((command) => `${' '.repeat(14)}${command}`)];
}
