import { attribute, type Element } from './html.js';
import { cleanLine } from './page.js';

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
