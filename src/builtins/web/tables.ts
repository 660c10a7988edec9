import { clip } from '../../core/json.js';
import { attribute, childElements, type Element, findAll, findTags } from './html.js';
import { cleanLine, type PageRecord, webLimits } from './page.js';
import { isHeading, textOf } from './text.js';

interface Cell {
  text: string;
  isHeader: boolean;
}

function rowsOf(table: Element): Element[] {
  return findTags(table, 'tr', 'table').filter(({ tag }) => tag === 'tr');
}

function cellsOf(row: Element): Element[] {
  return findTags(row, 'td', 'th');
}

/** Whether a table only places other things on the page. It looks no deeper than the next table inside. */
export function isLayout(table: Element): boolean {
  if (/^(presentation|none)$/.test(attribute(table, 'role'))) return true;
  const rows = rowsOf(table).map(cellsOf);
  if (rows.every((cells) => cells.length < 2)) return true;
  if (rows.some((cells) => cells.length > 1 && cells.some(({ tag }) => tag === 'th'))) return isNotice(rows);
  const isRecord = ([first, ...rest]: Element[]): boolean =>
    first !== undefined && rest.length > 0 && !holdsText(first) && ![first, ...rest].some(holdsSections);
  const records = rows.filter(isRecord).length;
  return records === 0 || (records === 1 && rows.flat().some(holdsSections)) || isNotice(rows);
}

function holdsSections(cell: Element): boolean {
  return findAll(cell, (inner) => inner.tag === 'table' || isHeading(inner)).length > 0;
}

/** More than the name of a row would be: a list, or several paragraphs or lines. */
function holdsText(cell: Element): boolean {
  return findTags(cell, 'table', 'li', 'dd', 'p', 'br').length > 2;
}

/** A picture beside a title and a text, as in a boxed note. */
function isNotice(rows: Element[][]): boolean {
  const picture = rows[0]?.[0];
  if (!picture || rows.length !== 2 || rows.flat().length !== 3) return false;
  return attribute(picture, 'rowspan') === '2' && childElements(picture)[0]?.tag === 'img';
}

/** Rows in which a cell appears at every place that it spans. */
function* grid(table: Element): Generator<{ cells: Cell[]; inHead: boolean }> {
  const headRows = new Set(childElements(table).flatMap((part) => (part.tag === 'thead' ? rowsOf(part) : [])));
  const above: { cell: Cell; lastRow: number }[] = [];
  for (const [index, row] of rowsOf(table).entries()) {
    const places = above.map(({ cell, lastRow }) => (lastRow >= index ? cell : undefined));
    let column = 0;
    for (const element of cellsOf(row).slice(0, webLimits.columns)) {
      const cell = { text: clip(textOf(element), webLimits.cellChars), isHeader: element.tag === 'th' };
      const rowspan = Number.parseInt(attribute(element, 'rowspan'), 10);
      const lastRow = rowspan === 0 ? Infinity : index + (rowspan > 0 ? rowspan : 1) - 1;
      while (places[column]) column++;
      const colspan = Math.max(Number.parseInt(attribute(element, 'colspan'), 10) || 1, 1);
      for (const end = Math.min(column + colspan, webLimits.columns); column < end; column++) {
        places[column] = cell;
        above[column] = { cell, lastRow };
      }
    }
    while (places.length > 0 && !places.at(-1)) places.pop();
    yield { cells: Array.from(places, (cell) => cell ?? { text: '', isHeader: false }), inHead: headRows.has(row) };
  }
}

export function* readTable(table: Element, heading: string | undefined): Generator<PageRecord> {
  const caption = childElements(table).find(({ tag }) => tag === 'caption');
  let section = clip(caption ? textOf(caption) : cleanLine(attribute(table, 'summary')), 120) || heading;
  let headers: Cell[][] = [];
  let inBody = false;
  for (const { cells, inHead } of grid(table)) {
    const distinct = [...new Set(cells)];
    const filled = distinct.filter(({ text }) => text);
    const [first] = filled;
    if (!first) continue;
    if (distinct.length === 1) {
      // A cell across the table names the rows below it, unless it is a remark.
      if (first.isHeader || (cells.length > 1 && first.text.length <= 40)) section = clip(first.text, 120);
      else yield { kind: 'item', section, cells: [first.text] };
    } else if (inHead || (filled.every(({ isHeader }) => isHeader) && (filled.length > 1 || first !== cells[0]))) {
      headers = inBody ? [cells] : [...headers.slice(-3), cells];
      inBody = false;
    } else if (headers.length === 0 && distinct.length > 2 && alternates(distinct)) {
      for (let i = 0; i < distinct.length; i += 2)
        yield { kind: 'row', section, cells: texts(distinct.slice(i, i + 2)) };
    } else {
      inBody = true;
      if (headers.length === 0) yield { kind: 'row', section, cells: texts(distinct) };
      else yield { kind: 'row', section, columns: cells.map((_, i) => columnName(headers, i)), cells: texts(cells) };
    }
  }
}

/** Name, value, name, value: several pairs side by side. */
function alternates(cells: Cell[]): boolean {
  return cells.length % 2 === 0 && cells.every(({ isHeader }, index) => isHeader === (index % 2 === 0));
}

function columnName(headers: Cell[][], column: number): string {
  const names = new Set(headers.map((row) => row[column]?.text).filter(Boolean));
  return clip([...names].join(' / '), webLimits.cellChars);
}

function texts(cells: Cell[]): string[] {
  return cells.map(({ text }) => text);
}
