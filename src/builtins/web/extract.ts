import { clip } from '../../core/json.js';
import { type Block, BlockReader } from './blocks.js';
import { attribute, type Element, findAll, findTags, isBlock, textOf } from './html.js';
import { cleanLine, type Page, type PageRecord, webLimits } from './page.js';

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

const unreadTags = /^(head|nav|dialog|iframe|object|video|audio|canvas|select|textarea|del|s|strike|rt|annotation)$/;
const chromeRoles = /^(navigation|banner|contentinfo|complementary|search|dialog|alertdialog|menu|menubar|tooltip)$/;
const chromeNames =
  /(^|\s)((site|main|top|page)[-_]?)?(nav(bar|igation|header|footer)?|menu|sidebar|footer|breadcrumbs?|pagination|skip-link|headerlink|mw-editsection|navbox|modal|cookie[-_]?(banner|consent|notice|bar))(\s|$)/i;
const tagOfRole = new Map(
  Object.entries({
    table: 'table',
    grid: 'table',
    row: 'tr',
    cell: 'td',
    gridcell: 'td',
    columnheader: 'th',
    rowheader: 'th',
    listitem: 'li',
    heading: 'h2',
  }),
);

export function isPasswordField(element: Element): boolean {
  return element.tag === 'input' && attribute(element, 'type').toLowerCase() === 'password';
}

/** The page without its navigation, sidebars and hidden parts. Rules for articles would drop feature tables too. */
export function mainContent(document: Element): Element {
  const sizes = new Map<Element, number>();
  const measure = (node: Element | string): number => {
    if (typeof node === 'string') return node.trim().length;
    const size = node.children.reduce((sum, child) => sum + measure(child), 0);
    sizes.set(node, size);
    return size;
  };
  const body = findTags(document, 'body')[0] ?? document;
  measure(body);
  const sizeOf = (element: Element): number => sizes.get(element) ?? 0;
  const main = findAll(body, (element) => element.tag === 'main' || attribute(element, 'role') === 'main').find(
    (element) => !isHidden(element) && sizeOf(element) > 0,
  );
  const root = main ?? body;

  const isChrome = (element: Element, inContent: boolean): boolean => {
    if (unreadTags.test(element.tag) || isHidden(element) || chromeRoles.test(attribute(element, 'role'))) return true;
    if (/line-through|strikethrough/.test(attribute(element, 'class') + attribute(element, 'style'))) return true;
    if (element.tag === 'a') return /^[#¶§]$/.test(String(element.children[0])) && element.children.length === 1;
    if (!inContent && /^(aside|footer)$/.test(element.tag)) return true;
    if (!inContent && element.tag === 'header' && sizeOf(element) < 1000) return findTags(element, 'h1').length === 0;
    // A name is only a hint: "sidebar" may name the wrapper of a whole page that has one.
    const name = `${attribute(element, 'class')} ${inContent ? '' : attribute(element, 'id')}`;
    return chromeNames.test(name) && sizeOf(element) < sizeOf(root) / 2;
  };
  const prune = (element: Element, inContent: boolean): Element => {
    const inside = inContent || /^(article|section|header)$/.test(element.tag);
    const children: Element['children'] = [];
    for (const child of element.children) {
      if (typeof child === 'string') children.push(child);
      else if (child.tag === 'form' && sizeOf(child) < 400) children.push(withoutSignIn(prune(child, inside)));
      else if (!isChrome(child, inside)) children.push(prune(child, inside));
    }
    return { ...element, tag: tagOfRole.get(attribute(element, 'role')) ?? element.tag, children };
  };
  return prune(root, main !== undefined);
}

/** A tab that is not open is hidden too, but it is often where the specifications are. */
function isHidden(element: Element): boolean {
  if (attribute(element, 'role') === 'tabpanel') return false;
  return element.attributes.has('hidden') || /display: ?none|visibility: ?hidden/i.test(attribute(element, 'style'));
}

/** Keeps a sign-in form's password field, as the sign that it was there, and drops its labels. */
function withoutSignIn(form: Element): Element {
  const passwords = findAll(form, isPasswordField);
  if (isHidden(form)) return { ...form, children: [] };
  return passwords.length > 0 ? { ...form, children: passwords } : form;
}
