import { clip } from '../../core/json.js';
import {
  attribute,
  childElements,
  type Element,
  findAll,
  findTags,
  iconReplacement,
  isBlock,
  isHeading,
  textOf,
} from './html.js';
import { cleanLine, isPlanName, type PageRecord, webLimits } from './page.js';

export type Block = Omit<PageRecord, 'kind'> & { kind: PageRecord['kind'] | 'heading' | 'code' };

/** Far more than a result holds, so that the records can be chosen from all of an ordinary page. */
const maxBlocks = 5_000;

const isList = ({ tag }: Element): boolean => /^(ul|ol|dl|table)$/.test(tag);
const isStructure = (element: Element): boolean => /^(dl|table)$/.test(element.tag) || isHeading(element);

/** Turns content into headings, paragraphs, items, definitions and rows, in reading order and in linear time. */
export class BlockReader {
  readonly blocks: Block[] = [];
  #section: string | undefined;
  #line = '';

  constructor(content: Element) {
    this.#readChildren(content);
    this.#endLine();
  }

  get isFull(): boolean {
    return this.blocks.length >= maxBlocks;
  }

  #add(kind: Block['kind'], ...cells: string[]): void {
    if (cells.every(Boolean) && !this.isFull) this.blocks.push({ kind, section: this.#section, cells });
  }

  #endLine(): void {
    const line = cleanLine(this.#line);
    // A pricing card's title is often not marked as a heading.
    if (isPlanName(line)) this.#readHeading(line);
    else this.#add('paragraph', line);
    this.#line = '';
  }

  #readChildren(parent: Element): void {
    const pairs = new Map(childElements(parent).map((child) => [child, asPair(child)]));
    const hasPairs = [...pairs.values()].filter(Boolean).length > 1;
    for (const child of parent.children) {
      if (this.isFull) return;
      if (typeof child === 'string') this.#line += child;
      else this.#read(child, hasPairs ? pairs.get(child) : undefined);
    }
  }

  #read(element: Element, pair?: string[]): void {
    if (!isBlock(element)) {
      const icon = iconReplacement(element);
      if (icon === undefined) this.#readChildren(element);
      else this.#line += icon;
      return;
    }
    this.#endLine();
    if (pair) this.#add('definition', ...pair);
    else if (isHeading(element) || element.tag === 'summary') this.#readHeading(textOf(element));
    else if (element.tag === 'pre') this.#add('code', textOf(element));
    else if (element.tag === 'li') this.#readItem(element);
    else if (element.tag === 'dl') this.#readDefinitions(element);
    else if (element.tag === 'table' && !isLayout(element)) this.#readRows(element);
    else this.#readChildren(element);
    this.#endLine();
  }

  #readHeading(text: string): void {
    this.#add('heading', text);
    // On a pricing card the price is often a heading, below the name of the plan that it belongs to.
    if (text && !/^\p{Sc} ?\d/u.test(text)) this.#section = clip(text, 120);
  }

  #readRows(table: Element): void {
    for (const record of readTable(table, this.#section)) {
      if (this.isFull) return;
      this.blocks.push(record);
    }
  }

  #readItem(item: Element): void {
    const isCard = findAll(item, (inner) => inner.tag === 'li' || isList(inner) || isHeading(inner)).some(isHeading);
    if (isCard) {
      this.#readChildren(item);
      return;
    }
    const text = textOf(item, isList);
    // Pricing cards grey out what a plan lacks.
    const isGreyedOut = /(^|[\s_-])(disabled|unavailable|excluded|not-included)($|\s)/.test(attribute(item, 'class'));
    this.#add(isOnlyLinks(item) ? 'link' : 'item', isGreyedOut && /^[\p{L}\d]/u.test(text) ? `✗ ${text}` : text);
    for (const list of findAll(item, isList)) this.#read(list);
  }

  #readDefinitions(list: Element): void {
    const parts = findTags(list, 'dt', 'dd', 'dl', 'li');
    let terms: Element[] = [];
    let name = '';
    const endTerms = (): void => {
      for (const term of terms) this.#add(isOnlyLinks(term) ? 'link' : 'item', textOf(term));
    };
    for (const part of parts) {
      if (this.isFull) return;
      if (part.tag === 'dt') terms.push(part);
      else if (part.tag !== 'dd') this.#read(part);
      else {
        if (terms.length > 0) name = clip(terms.map((term) => textOf(term)).join(', '), webLimits.cellChars);
        const inner = findAll(part, isStructure);
        const value = name && !inner.some(isHeading) ? textOf(part, isStructure) : '';
        if (value) this.#add('definition', name, value);
        else endTerms();
        terms = [];
        for (const rest of value ? inner : [part]) this.#read(rest);
      }
    }
    endTerms();
    if (parts.length === 0) this.#readChildren(list);
  }
}

function isOnlyLinks(element: Element): boolean {
  const isApart = (inner: Element): boolean => isList(inner) || isAnchor(inner);
  return findAll(element, isApart).some(isAnchor) && !/[\p{L}\d✓✔✗✘]/u.test(textOf(element, isApart));
}

function isAnchor(element: Element): boolean {
  return element.tag === 'a' && attribute(element, 'href') !== '';
}

/** A label and a value in two plain elements, which is how many sites build a table without one. */
function asPair(element: Element): string[] | undefined {
  if (!/^(div|li)$/.test(element.tag)) return undefined;
  const parts = element.children.filter((child) => typeof child !== 'string' || child.trim());
  if (parts.length !== 2 || !parts.every((part) => typeof part !== 'string' && isPlain(part, 3))) return undefined;
  const [name = '', value = ''] = (parts as Element[]).map((part) => textOf(part));
  const isLabel = name.length <= 50 && /^\p{L}.*[^.]$/u.test(name) && !isAnchor(parts[0] as Element);
  return isLabel && value && value.length <= 200 ? [name, value] : undefined;
}

function isPlain(element: Element, levels: number): boolean {
  if (element.tag === 'svg') return true;
  if (levels === 0 || isList(element) || isHeading(element) || element.tag === 'pre') return false;
  const children = childElements(element);
  return children.filter(isBlock).length < 2 && children.every((child) => isPlain(child, levels - 1));
}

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
function isLayout(table: Element): boolean {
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

function* readTable(table: Element, heading: string | undefined): Generator<PageRecord> {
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
