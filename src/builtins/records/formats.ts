import { cleanLine } from '../web/page.js';

/** Text that a Markdown renderer shows as it is: no HTML, link, image, emphasis or cell border. */
export function markdownText(text: string): string {
  return cleanLine(text)
    .replace(/[\\`*[\]|~]|(?<![\p{L}\d])_|_(?![\p{L}\d])|&(?=#?\w{1,32};)/gu, '\\$&')
    .replaceAll('<', '&lt;');
}

/** Columns are padded, up to a point, so that the table also reads well in a terminal. */
export function markdownTable(rows: string[][]): string {
  const [header = [], ...body] = rows.map((row) => row.map(markdownText));
  const widths = header.map((name, column) =>
    body.reduce((width, row) => Math.max(width, Math.min(row[column]?.length ?? 0, 40)), Math.max(name.length, 3)),
  );
  return [header, widths.map((width) => '-'.repeat(width)), ...body]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`)
    .join('\n');
}

export function csvTable(rows: string[][]): string {
  return rows.map((row) => row.map(csvCell).join(',')).join('\n');
}

function csvCell(text: string): string {
  const line = cleanLine(text);
  // A spreadsheet runs a cell that starts like a formula, even in quotes.
  const isFormula = /^[=+\-@＝＋－＠]/.test(line) && !/^-\d+(\.\d+)?$/.test(line);
  const cell = isFormula ? `'${line}` : line;
  // Some locales split at semicolons.
  return /[",;]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
}
