import { setImmediate as nextTurn } from 'node:timers/promises';
import { defaultTreeAdapter, type DefaultTreeAdapterTypes as Parsed } from 'parse5';
import { ParserStream } from 'parse5-parser-stream';
import { ToolError } from '../../core/errors.js';
import { permanentError } from '../../platform/web/address.js';
import { webLimits } from './page.js';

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
