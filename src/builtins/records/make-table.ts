import { z } from 'zod';
import { clip } from '../../core/json.js';
import { defineTool } from '../../define/tools/define-tool.js';
import { cleanLine } from '../web/page.js';
import { type Comparison, clean, collectedSchema, type Product, productSchema } from './clean-records.js';
import { nameKey } from './features.js';

const input = z
  .object({
    products: z.array(productSchema).min(1).max(200).optional().describe('From clean_records.'),
    missing: z.array(z.string()).optional().describe('From clean_records.'),
    pages: collectedSchema.optional().describe('In place of products: results of web_collect, to be cleaned first.'),
    format: z.enum(['markdown', 'csv']).default('markdown'),
  })
  .refine(
    ({ products, pages }) => products || pages,
    'There is nothing to compare. Give results of web_collect as pages.',
  )
  .refine(({ products, pages }) => !(products && pages), 'Both products and pages are given. Leave one out.');

export const makeTable = defineTool({
  name: 'make_table',
  description: 'Writes a comparison table as Markdown or CSV: a column for each product, a row for each feature.',
  useWhen: 'Products are to be shown side by side, with their sources.',
  notFor: 'Pages that have not been read yet. It fetches nothing.',
  domain: 'records',
  input,
  output: z.string(),
  effect: 'read',
  run: ({ products, missing = [], pages = [], format }) => {
    const comparison = products ? { products, missing } : clean(pages);
    return format === 'csv' ? asCsv(comparison) : asMarkdown(comparison);
  },
});

/** The features that most products share come first. A cell is empty where a source says nothing. */
function featureRows(products: Product[]): string[][] {
  const rows = new Map<string, { name: string; values: string[]; count: number }>();
  for (const [column, { features }] of products.entries()) {
    for (const { name, value } of features) {
      const row = rows.get(nameKey(name)) ?? { name, values: products.map(() => ''), count: 0 };
      rows.set(nameKey(name), row);
      if (!row.values[column]) row.count++;
      row.values[column] = row.values[column] ? `${row.values[column]}; ${value}` : value;
    }
  }
  const summaries = products.map(({ summary = '' }) => summary);
  const features = [...rows.values()].sort((a, b) => b.count - a.count).map(({ name, values }) => [name, ...values]);
  return summaries.some(Boolean) ? [['About', ...summaries], ...features] : features;
}

function remarkOn({ movedFrom, cut, features }: Product): string {
  const remarks = [
    movedFrom && `moved from ${movedFrom}`,
    cut && 'it has more than was collected',
    features.length === 0 && 'no features were found there',
  ];
  return remarks.filter(Boolean).join('; ');
}

function asMarkdown({ products, missing }: Comparison): string {
  const rows = featureRows(products);
  const table = markdownTable([
    ['Feature', ...products.map(({ product }) => product)],
    ...rows.map((row) => row.map((cell) => clip(cell, 200) || '?')),
  ]);
  // The fixed first words keep a name such as "# 1" from starting a heading or a list of its own.
  const sources = products.map((product) => {
    const remark = remarkOn(product);
    return `- For ${markdownText(`${product.product}: ${product.source}${remark && ` (${remark})`}`)}`;
  });
  const failures = missing.map((source) => `- Could not be read: ${markdownText(source)}`);
  const legend = rows.some((row) => row.includes('')) ? ['? = not found in the source'] : [];
  return [table, ...legend, 'Sources:', [...sources, ...failures].join('\n')].join('\n\n');
}

/** A source that failed keeps a column, so that the file stays one table and hides nothing. */
function asCsv({ products, missing }: Comparison): string {
  const remarks = [...products.map(remarkOn), ...missing.map(() => 'could not be read')];
  return csvTable([
    ['Feature', ...products.map(({ product }) => product), ...missing],
    ...featureRows(products).map((row) => [...row, ...missing.map(() => '')]),
    ['Source', ...products.map(({ source }) => source), ...missing],
    ...(remarks.some(Boolean) ? [['Note', ...remarks]] : []),
  ]);
}

/** Text that a Markdown renderer shows as it is: no HTML, link, image, emphasis or cell border. */
function markdownText(text: string): string {
  return cleanLine(text)
    .replace(/[\\`*[\]|~]|(?<![\p{L}\d])_|_(?![\p{L}\d])|&(?=#?\w{1,32};)/gu, '\\$&')
    .replaceAll('<', '&lt;');
}

/** Columns are padded, up to a point, so that the table also reads well in a terminal. */
function markdownTable(rows: string[][]): string {
  const [header = [], ...body] = rows.map((row) => row.map(markdownText));
  const widths = header.map((name, column) =>
    body.reduce((width, row) => Math.max(width, Math.min(row[column]?.length ?? 0, 40)), Math.max(name.length, 3)),
  );
  return [header, widths.map((width) => '-'.repeat(width)), ...body]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`)
    .join('\n');
}

function csvTable(rows: string[][]): string {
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
