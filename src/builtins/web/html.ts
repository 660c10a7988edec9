import { setImmediate as nextTurn } from 'node:timers/promises';
import { defaultTreeAdapter, type DefaultTreeAdapterTypes as Parsed } from 'parse5';
import { ParserStream } from 'parse5-parser-stream';
import { ToolError } from '../../core/errors.js';
import { permanentError } from '../../platform/web/address.js';
import { cleanLine, webLimits } from './page.js';

export interface Element {
  tag: string;
  attributes: ReadonlyMap<string, string>;
  children: (Element | string)[];
}

const noAttributes = new Map<string, string>();
const codeTags = new Set(['script', 'style', 'template', 'noscript']);

/** Parses as a browser does, in slices, because a worker must go on heartbeating while it reads a large page. */
export async function parseHtml(html: string, url: URL, signal: AbortSignal): Promise<Element> {
  let depth = 0;
  let elements = 0;
  const refuse = (what: string): never => {
    throw permanentError(`${url} ${what}, which is too complex to read. Give a simpler page.`);
  };
  const treeAdapter: typeof defaultTreeAdapter = {
    ...defaultTreeAdapter,
    createElement: (...args) =>
      ++elements > webLimits.elements
        ? refuse(`has more than ${webLimits.elements} elements`)
        : defaultTreeAdapter.createElement(...args),
    onItemPush: () => ++depth > webLimits.depth && refuse(`is nested more than ${webLimits.depth} deep`),
    onItemPop: () => depth--,
  };
  const parser = new ParserStream({ treeAdapter });
  for (let start = 0, size = 4096; start < html.length; ) {
    const began = performance.now();
    parser.write(html.slice(start, start + size));
    start += size;
    size = performance.now() - began > 20 ? Math.max(size / 2, 512) : Math.min(size * 2, 16_384);
    await nextTurn();
    if (signal.aborted) throw new ToolError(`${url} could not be read in time.`);
  }
  parser.end();
  return { tag: 'document', attributes: noAttributes, children: simplify(parser.document.childNodes) };
}

function simplify(nodes: Parsed.ChildNode[]): Element['children'] {
  const children: Element['children'] = [];
  for (const node of nodes) {
    if (defaultTreeAdapter.isTextNode(node)) children.push(node.value);
    else if (defaultTreeAdapter.isElementNode(node) && !codeTags.has(node.tagName)) {
      const attributes = node.attrs.length ? new Map(node.attrs.map(({ name, value }) => [name, value])) : noAttributes;
      children.push({ tag: node.tagName, attributes, children: simplify(node.childNodes) });
    }
  }
  return children;
}

export function attribute(element: Element, name: string): string {
  return element.attributes.get(name) ?? '';
}

export function childElements(element: Element): Element[] {
  return element.children.filter((child) => typeof child !== 'string');
}

/** The outermost matches below `root`, in document order. */
export function findAll(root: Element, matches: (element: Element) => boolean, found: Element[] = []): Element[] {
  for (const child of root.children) {
    if (typeof child === 'string') continue;
    if (matches(child)) found.push(child);
    else findAll(child, matches, found);
  }
  return found;
}

export function findTags(root: Element, ...tags: string[]): Element[] {
  return findAll(root, ({ tag }) => tags.includes(tag));
}

const blockTags = new Set(
  `address article aside blockquote body br caption center dd details div dl dt fieldset figcaption figure footer form
  h1 h2 h3 h4 h5 h6 header hgroup hr legend li main nav ol p pre section summary table tbody td tfoot th thead tr ul`.split(
    /\s+/,
  ),
);

export function isBlock(element: Element): boolean {
  return blockTags.has(element.tag);
}

export function isHeading(element: Element): boolean {
  return /^h[1-6]$/.test(element.tag);
}

/** Pages often show yes or no as an icon alone. */
function iconText(element: Element): string {
  const label = attribute(element, 'alt') || attribute(element, 'aria-label') || attribute(element, 'title');
  if (/^(yes|no|(not )?(included|supported|available))$/i.test(label)) return /^no/i.test(label) ? '✗' : '✓';
  const name = `${attribute(element, 'class')} ${label}`;
  if (/(^|[\s_-])(check(mark)?|tick)($|[\s_-])/i.test(name)) return '✓';
  return /(^|[\s_-])(cross|xmark|times)($|[\s_-])|(icon|bi|lucide)-x($|\s)/i.test(name) ? '✗' : '';
}

/** The text that replaces an icon, or undefined if the element is no icon. */
export function iconReplacement(element: Element): string | undefined {
  const isIcon = element.tag === 'svg' || (/^(img|i|span)$/.test(element.tag) && element.children.length === 0);
  if (!isIcon) return undefined;
  const mark = iconText(element);
  return mark && ` ${mark} `;
}

/** An element's text on one line. Descendants that `skip` claims are left out. */
export function textOf(root: Element, skip?: (element: Element) => boolean): string {
  const parts: string[] = [];
  let altText = '';
  const visit = (parent: Element): void => {
    let entries = 0;
    for (const child of parent.children) {
      if (typeof child === 'string') parts.push(child);
      else if (child !== root && skip?.(child)) parts.push(' ');
      else {
        altText ||= attribute(child, 'alt');
        const gap = isBlock(child) ? ' ' : '';
        if (/^(li|tr|dt)$/.test(child.tag) && entries++ > 0) parts.push('\0');
        const icon = iconReplacement(child);
        parts.push(icon ?? gap);
        if (icon === undefined) visit(child);
        parts.push(gap);
      }
    }
  };
  visit({ ...root, children: [root] });
  // The parser never lets a NUL through, so it can mark where one entry of a list ends.
  return parts.join('').split('\0').map(cleanLine).filter(Boolean).join('; ') || cleanLine(altText);
}
