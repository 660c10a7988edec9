import { clip } from '../../core/json.js';
import { attribute, childElements, type Element, findAll, findTags } from './html.js';
import { cleanLine, isPlanName, type PageRecord, webLimits } from './page.js';
import { isLayout, readTable } from './tables.js';
import { iconReplacement, isBlock, isHeading, textOf } from './text.js';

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
