import { clip } from '../../core/json.js';
import { type Block, BlockReader } from './blocks.js';
import { attribute, type Element, findTags } from './html.js';
import { cleanLine, type Page, type PageRecord, webLimits } from './page.js';
import { isBlock, textOf } from './text.js';

/** An ordinal's ending or a trade mark, which reads well as it is. */
const plainSuffix = /^(st|nd|rd|th|er|re|e|o|a|tm|sm)$/i;

export function extract(url: URL, document: Element, main: Element): Page {
  const content = withDigitsApart(main);
  const { blocks, isFull } = new BlockReader(content);
  const head = findTags(document, 'head')[0] ?? document;
  const label = (element: Element | undefined): string => (element ? clip(textOf(element), 200) : '');
  const heading = label(findTags(content, 'h1')[0]);
  const description = findTags(head, 'meta').find((meta) => attribute(meta, 'name').toLowerCase() === 'description');
  const opening = blocks.find(({ kind, cells: [text = ''] }) => kind === 'paragraph' && isSentence(text));
  const text = asText(blocks);
  const { records, recordsCut } = chooseRecords(blocks);
  return {
    url: url.href,
    title: label(findTags(head, 'title')[0]) || heading,
    heading,
    summary: clip((description && cleanLine(attribute(description, 'content'))) || opening?.cells[0] || '', 300),
    text: clip(text, webLimits.textChars),
    textCut: isFull || text.length > webLimits.textChars,
    records,
    recordsCut: isFull || recordsCut,
  };
}

function isSentence(text: string): boolean {
  return text.length >= 20 && /[.!。]$|[.!] |。/.test(text) && !isStatement(text);
}

/** A short line such as "Weight: 2 kg" or "$9 a month". */
function isStatement(text: string): boolean {
  return text.length <= 120 && /^[^:：.]{1,40}(: |：)\S|\p{Sc} ?\d|\d ?\p{Sc}|^[✓✔✗✘]/u.test(text);
}

/** Stops once it has more than a result holds. */
function asText(blocks: Block[]): string {
  let text = '';
  let header = '';
  for (const { kind, cells, columns = [] } of blocks) {
    if (text.length > webLimits.textChars + 1) break;
    const nextHeader = columns.join(' | ');
    if (nextHeader && nextHeader !== header) text += `${nextHeader}\n`;
    header = nextHeader;
    const marker = kind === 'item' || kind === 'link' ? '- ' : '';
    text += `${marker}${cells.join(kind === 'row' ? ' | ' : ': ')}\n`;
  }
  return text.trimEnd();
}

/** How readily a block is kept as a record: facts before lists, and lists before prose and links. */
function rank({ kind, cells: [text = ''] }: Block, previous: Block | undefined): number | undefined {
  if (kind === 'row' || kind === 'definition') return 0;
  if (kind === 'link') return 3;
  if (kind === 'code') return undefined;
  if (isStatement(text)) return kind === 'heading' && !/^\p{Sc}/u.test(text) ? undefined : 0;
  if (kind === 'item') return 1;
  return kind === 'paragraph' && previous?.kind === 'heading' ? 2 : undefined;
}

function chooseRecords(blocks: Block[]): Pick<Page, 'records' | 'recordsCut'> {
  const candidates = blocks.flatMap((block, index) => {
    const order = rank(block, blocks[index - 1]);
    return order === undefined ? [] : [{ block, index, order }];
  });
  const records = candidates
    .sort((a, b) => a.order - b.order)
    .slice(0, webLimits.records)
    .sort((a, b) => a.index - b.index)
    .map(({ block }) => toRecord(block));
  return { records, recordsCut: candidates.length > records.length };
}

function toRecord({ kind, section, columns, cells }: Block): PageRecord {
  return {
    kind: kind === 'heading' || kind === 'code' ? 'paragraph' : kind,
    ...(section && { section }),
    ...(columns && { columns }),
    cells: cells.map((cell) => clip(cell, webLimits.cellChars)),
  };
}

/**
 * Marks what only markup keeps apart, so that `$19<sup>99</sup>` reads `$19^99` and never `$1999`. Whether that is cents,
 * a power or a footnote is left to the reader. Other digits that meet at the edge of an element get a space.
 */
function withDigitsApart(root: Element): Element {
  let last = '';
  /** The edge that has been passed since the last text: `sup` or `sub` where one has opened. */
  let edge: string | undefined;
  const visit = (element: Element): Element => {
    const children = element.children.map((child) => {
      if (typeof child === 'string') {
        const text = separator(last, edge, child) + child;
        last = child.at(-1) ?? last;
        edge = undefined;
        return text;
      }
      if (child.tag === 'wbr') return child;
      if (isBlock(child)) last = '';
      edge = /^su[pb]$/.test(child.tag) ? child.tag : (edge ?? 'inline');
      const copy = visit(child);
      if (isBlock(child)) last = '';
      edge = 'inline';
      return copy;
    });
    return { ...element, children };
  };
  return visit(root);
}

function separator(last: string, edge: string | undefined, next: string): string {
  const afterDigit = /\p{Nd}/u.test(last);
  const isNumber = /^[-−+]?\p{Nd}/u.test(next);
  if (edge === 'sup') {
    const isLetter = afterDigit && /^\p{L}/u.test(next) && !plainSuffix.test(next.trim());
    return (isNumber && /[^\s\p{Sc}]/u.test(last)) || isLetter ? '^' : '';
  }
  if (edge === 'sub') return afterDigit && isNumber ? '_' : '';
  return edge && afterDigit && /^\p{Nd}/u.test(next) ? ' ' : '';
}
