import { YnuoError } from '../../core/errors.js';
import { oneLine } from '../../platform/terminal/text.js';

export function checkCount(count: number): void {
  if (!Number.isInteger(count) || count < 1) throw new YnuoError('bad_usage', '--count takes a whole number from 1.');
}

export async function firstOf<T>(all: AsyncIterable<T>, count: number): Promise<{ items: T[]; hasMore: boolean }> {
  const items: T[] = [];
  for await (const item of all) {
    if (items.length === count) return { items, hasMore: true };
    items.push(item);
  }
  return { items, hasMore: false };
}

/** The first row is the heading. */
export function tableOf(cells: string[][]): string {
  const rows = cells.map((row) => row.map(oneLine));
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0),
  );
  const lines = rows.map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  '));
  return lines.map((line) => line.trimEnd()).join('\n');
}
