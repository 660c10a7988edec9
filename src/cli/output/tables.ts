// Tables of text, and the halts, keys and caps in them.

import type { CapUse, Halt, HaltScope, Reservation, Reservations } from '../../core/contracts/controls.js';
import { quote } from '../../core/suggest.js';
import { oneLine } from '../../platform/terminal/text.js';
import { duration } from '../../report/format.js';

/** The first row is the heading. An `optional` column is left out where it is empty. */
export function tableOf(cells: string[][], { optional = [] as string[] } = {}): string {
  const [heading = [], ...body] = cells;
  const isShown = heading.map((name, column) => !optional.includes(name) || body.some((row) => row[column]));
  const rows = cells.map((row) => row.filter((_, column) => isShown[column]).map(oneLine));
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0),
  );
  const lines = rows.map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  '));
  return lines.map((line) => line.trimEnd()).join('\n');
}

export function toSeconds(time: string): string {
  return time.replace(/\.\d+/, '');
}

// Halts, keys and caps as text.

export function describeScope({ agent, tool, principal }: HaltScope): string {
  const named = Object.entries({ 'of the tool': tool, 'by the agent': agent, 'for the principal': principal });
  const parts = named.flatMap(([words, name]) => (name === undefined ? [] : `${words} ${quote(name)}`));
  return parts.length === 0 ? 'all writes' : oneLine(`writes ${parts.join(' ')}`);
}

export function describeHalts(halts: Halt[]): string {
  const cellsOf = (halt: Halt): string[] => [
    halt.id,
    describeScope(halt),
    toSeconds(halt.at),
    halt.by ?? '',
    halt.reason,
  ];
  return tableOf([['ID', 'HOLDS', 'SINCE', 'BY', 'REASON'], ...halts.map(cellsOf)]);
}

function capCells({ name, by = '', used, max, per }: CapUse): string[] {
  return [name, by, `${used}`, `${max}`, per === undefined ? 'ever' : duration(per).replace(/ 0\w$/, '')];
}

function writeCells({
  requestId,
  status,
  at,
  taskId = '',
  tool = '',
  cap = '',
  key = '',
  amount,
}: Reservation): string[] {
  return [requestId, status, toSeconds(at), taskId, tool, cap, key, `${amount ?? ''}`];
}

export function describeReservations({ caps, writes }: Reservations): string {
  const tables = [
    [['CAP', 'BY', 'USED', 'MAX', 'PER'], ...caps.map(capCells)],
    [['REQUEST', 'STATUS', 'AT', 'TASK', 'TOOL', 'CAP', 'KEY', 'AMOUNT'], ...writes.map(writeCells)],
  ];
  return tables
    .filter((rows) => rows.length > 1)
    .map((rows) => tableOf(rows))
    .join('\n\n');
}
