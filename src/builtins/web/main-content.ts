import { attribute, type Element, findAll, findTags } from './html.js';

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
