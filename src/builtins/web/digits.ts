import type { Element } from './html.js';
import { isBlock } from './text.js';

/** An ordinal's ending or a trade mark, which reads well as it is. */
const plainSuffix = /^(st|nd|rd|th|er|re|e|o|a|tm|sm)$/i;

/**
 * Marks what only markup keeps apart, so that `$19<sup>99</sup>` reads `$19^99` and never `$1999`. Whether that is cents,
 * a power or a footnote is left to the reader. Other digits that meet at the edge of an element get a space.
 */
export function withDigitsApart(root: Element): Element {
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
