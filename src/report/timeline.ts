// The timeline as text.
import { clip } from '../core/json.js';
import { duration, escapeControls, escapeLine, pluralise, withItem } from './format.js';
import { groupBy } from './trace.js';
import type { Diagnosis, Entry, Trace } from './types.js';

const marks = { failure: '✗', warning: '!' };
const textChars = 160;
/** A run of lines in which nothing went wrong is folded from this length on. */
const longRun = 12;
const keptAtEachEnd = 4;
const timeWidth = 9;

export function entryLine(entry: Entry, startedAt: number, indent = '', whole = false): string {
  const { at, until, open, tone, stepId, kind, item, input } = entry;
  const time = `+${duration(at - startedAt)}`.padStart(timeWidth);
  const text = whole || tone ? escapeLine(entry.text) : clip(escapeLine(entry.text), textChars);
  const took = until === undefined ? (open && kind === 'call' ? ' (no result yet)' : '') : ` (${duration(until - at)})`;
  // The items of one step fail in the same words, so their arguments tell them apart.
  const args = tone && input && item !== undefined && !whole ? ` With ${escapeLine(input)}` : '';
  return `${time} ${tone ? marks[tone] : ' '} ${indent}${stepId ? `[${escapeLine(withItem(stepId, entry.item))}] ` : ''}${text}${args}${took}`;
}

/** Text that lines up with the entries' own. */
export function alignedLine(text: string, indent = ''): string {
  return `${' '.repeat(timeWidth + 3)}${indent}${text}`;
}

/** Shortens the long runs of routine items to their ends. */
export function foldRoutine<Item>(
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

/** In order of time, with each sub-agent's entries under its order. With `detailed`, only those entries, in full. */
export function timelineLines({ tasks, entries, startedAt }: Trace, detailed?: (entry: Entry) => boolean): string[] {
  const byTask = groupBy(entries.filter(detailed ?? ((entry) => !entry.minor)), ({ taskId }) => taskId);
  const linesOfTask = (taskId: string, indent: string): string[] => {
    const own = byTask.get(taskId) ?? [];
    byTask.delete(taskId);
    return foldRoutine(
      own,
      ({ kind, tone, open }) => !detailed && !tone && !open && (kind === 'call' || kind === 'decision'),
      (entry) => [
        entryLine(entry, startedAt, indent, detailed !== undefined),
        ...(detailed ? factLines(entry, indent) : []),
        ...(entry.subAgent ? linesOfTask(entry.subAgent, `${indent}│ `) : []),
      ],
      (hidden) =>
        alignedLine(`… ${pluralise(hidden.length, 'more call')} and decisions, none of which went wrong`, indent),
    );
  };
  // A sub-agent whose order is not among the entries gets a heading instead.
  return tasks.flatMap(({ id, agent, path }, index) => {
    const lines = linesOfTask(id, index === 0 ? '' : '│ ');
    return index === 0 || lines.length === 0 ? lines : [alignedLine(escapeLine(`${agent} (${path})`)), ...lines];
  });
}

function factLines({ facts }: Entry, indent: string): string[] {
  return facts.flatMap(([name, text]) =>
    escapeControls(`${name}: ${text}`)
      .split('\n')
      .map((line, index) => alignedLine(`${index === 0 ? '  ' : '    '}${line}`, indent)),
  );
}

export function diagnosisLines({ kind, step, message, input, commands = [] }: Diagnosis): string[] {
  const line = `  ${kind.replace('_', ' ').padEnd(11)} ${escapeLine(`${step ? `[${step}] ` : ''}${message}`)}`;
  const more = input ? [`With ${escapeLine(input)}`, ...commands] : commands;
  return [line, ...more.map((text) => `${' '.repeat(14)}${text}`)];
}
