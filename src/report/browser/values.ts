// How arguments and results are shown.
import { isObject, type Json } from '../../core/json.js';
import { spellInvisible } from '../escape.js';
import { el } from './dom.js';

const markdownTable = /^(\|.*\|[ \t]*\n\|(?: *:?-+:? *\|)+[ \t]*(?:\n\|.*\|[ \t]*)*)$/m;
const maxColumns = 30;

/** Every field with its exact value. A text stands in quotes and keeps its lines, so that a long one can be read. */
export function fieldsView(value: Json): HTMLElement {
  const exact = (inner: Json): HTMLElement =>
    typeof inner === 'string'
      ? el('pre', { class: 'text' }, spellInvisible(inner))
      : el('pre', {}, spellInvisible(JSON.stringify(inner, null, 2)));
  if (!isObject(value) || Object.keys(value).length === 0) return el('div', { class: 'fields' }, exact(value));
  const rows = Object.entries(value).map(([name, inner]) =>
    el('div', {}, el('dt', {}, spellInvisible(name)), el('dd', {}, exact(inner as Json))),
  );
  return el('dl', { class: 'fields' }, rows);
}

/** A table keeps its columns and scrolls sideways, where wrapped text would lose them. */
export function tableView(key: string, [head = [], ...rows]: string[][]): HTMLElement {
  const row = (tag: 'th' | 'td', cells: string[]): HTMLElement =>
    el(
      'tr',
      {},
      cells.map((cell) => el(tag, { class: cell.length > 24 ? 'prose' : undefined }, cell)),
    );
  const table = el(
    'table',
    {},
    el('thead', {}, row('th', head)),
    el(
      'tbody',
      {},
      rows.map((cells) => row('td', cells)),
    ),
  );
  return el('div', { class: 'data', 'data-key': key }, table);
}

/** Text as it is, apart from its Markdown tables. */
export function textView(key: string, text: string): HTMLElement[] {
  return text.split(markdownTable).flatMap((block, index) => {
    if (index % 2 === 1) return [tableView(`${key}:${index}`, block.split('\n').toSpliced(1, 1).map(cellsOf))];
    const rest = block.replace(/^\n+/, '').trimEnd();
    return rest === '' ? [] : [el('pre', {}, rest)];
  });
}

function cellsOf(line: string): string[] {
  const cells =
    line
      .trim()
      .slice(1)
      .match(/(?:\\.|[^\\|])*\|/g) ?? [];
  return cells.map((cell) =>
    cell
      .slice(0, -1)
      .trim()
      .replace(/\\([\\`*_[\]|~&])/g, '$1')
      .replaceAll('&lt;', '<'),
  );
}

/** A result, with a table for each Markdown table and each list of flat records in it. */
export function outputView(key: string, value: Json): HTMLElement[] {
  if (typeof value === 'string') return textView(key, value);
  const rows = rowsOf(value);
  if (rows) return [tableView(key, rows)];
  if (!isObject(value) || !hasTable(value)) return [el('pre', {}, JSON.stringify(value, null, 2))];
  return Object.entries(value).flatMap(([name, inner]) => [
    el('h3', {}, spellInvisible(name)),
    el('div', { class: 'output' }, outputView(`${key}.${name}`, inner as Json)),
  ]);
}

function hasTable(value: Json): boolean {
  if (typeof value === 'string') return markdownTable.test(value);
  return isObject(value) ? (Object.values(value) as Json[]).some(hasTable) : rowsOf(value) !== undefined;
}

function rowsOf(value: Json): string[][] | undefined {
  if (!Array.isArray(value) || value.length < 2 || !value.every(isObject)) return undefined;
  const records = value as Record<string, Json>[];
  const names = [...new Set(records.flatMap(Object.keys))];
  const isFlat = records.every((record) => Object.values(record).every((cell) => !cell || typeof cell !== 'object'));
  if (!isFlat || names.length === 0 || names.length > maxColumns) return undefined;
  const cellOf = (record: object, name: string): string =>
    Object.hasOwn(record, name) ? `${Reflect.get(record, name)}` : '';
  return [names.map(spellInvisible), ...records.map((record) => names.map((name) => cellOf(record, name)))];
}
