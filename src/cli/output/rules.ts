// Halts, keys and caps as text.
import type { CapUse, Halt, HaltScope, Reservation, Reservations } from '../../core/contracts/controls.js';
import { quote } from '../../core/suggest.js';
import { oneLine } from '../../platform/terminal/text.js';
import { duration } from '../../report/format.js';
import { tableOf } from './listing.js';

export function describeScope({ agent, tool, principal }: HaltScope): string {
  const named = Object.entries({ 'of the tool': tool, 'by the agent': agent, 'for the principal': principal });
  const parts = named.flatMap(([words, name]) => (name === undefined ? [] : `${words} ${quote(name)}`));
  return parts.length === 0 ? 'all writes' : oneLine(`writes ${parts.join(' ')}`);
}

function toSeconds(time: string): string {
  return time.replace(/\.\d+/, '');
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
    .map(tableOf)
    .join('\n\n');
}
