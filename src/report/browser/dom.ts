export type Child = Node | string | false | undefined;

/** Strings become text nodes, so nothing from a task is ever parsed as markup. */
export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string | undefined> = {},
  ...children: (Child | Child[])[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (value !== undefined) element.setAttribute(name, value);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/** The page's policy forbids style attributes, but not this. */
export function withStyle<Element extends HTMLElement>(element: Element, style: Partial<CSSStyleDeclaration>): Element {
  Object.assign(element.style, style);
  return element;
}

export function panel(title: string, controls: Child[], ...content: Child[]): HTMLElement {
  const head = el('div', { class: 'head' }, el('h2', {}, title), controls);
  return el('section', { 'aria-label': title }, head, content);
}

/** A part of a view that can be drawn again. */
export interface Part {
  element: HTMLElement;
  draw(): void;
}

export function part(content: () => Child | Child[]): Part {
  const element = el('div', { class: 'part' });
  return { element, draw: () => fill(element, content()) };
}

export function fill(element: HTMLElement, ...children: (Child | Child[])[]): void {
  element.replaceChildren();
  for (const child of children.flat()) if (child) element.append(child);
}

export function byKey(root: HTMLElement, key?: string): HTMLElement | null {
  return key === undefined ? null : root.querySelector(`[data-key="${CSS.escape(key)}"]`);
}

/** Elements with a `data-key` hand their focus and scroll position on to those that `redraw` puts in their place. */
export function keepingPlace(root: HTMLElement, redraw: () => void): void {
  const focused = document.activeElement as HTMLElement | null;
  const scrolled = [...root.querySelectorAll<HTMLElement>('[data-key]:not(button)')].map(
    ({ dataset, scrollLeft, scrollTop }) => [dataset.key, scrollLeft, scrollTop] as const,
  );
  redraw();
  for (const [key, left, top] of scrolled) byKey(root, key)?.scrollTo(left, top);
  if (focused && !focused.isConnected) byKey(root, focused.dataset.key)?.focus({ preventScroll: true });
}

/** A row of radio buttons. */
export function choices(name: string, labels: string[], first: number, choose: (index: number) => void): HTMLElement {
  const options = labels.map((label, index) => {
    const input = el('input', { type: 'radio', name });
    input.checked = index === first;
    input.addEventListener('change', () => choose(index));
    return el('label', {}, input, label);
  });
  return el('div', { class: 'choices', role: 'radiogroup', 'aria-label': name }, options);
}

const keyOffsets: Record<string, number> = {
  ArrowDown: 1,
  ArrowRight: 1,
  ArrowUp: -1,
  ArrowLeft: -1,
  PageDown: 15,
  PageUp: -15,
  End: Number.POSITIVE_INFINITY,
  Home: Number.NEGATIVE_INFINITY,
};

/** Makes a group of buttons one tab stop, through which the arrow keys move. */
export function withArrowKeys<Group extends HTMLElement>(group: Group): Group {
  const buttons = [...group.querySelectorAll('button')];
  let current = buttons[0];
  for (const button of buttons) button.tabIndex = button === current ? 0 : -1;
  group.addEventListener('focusin', ({ target }) => {
    if (!current || !(target instanceof HTMLButtonElement)) return;
    current.tabIndex = -1;
    current = target;
    current.tabIndex = 0;
  });
  group.addEventListener('keydown', (event) => {
    const offset = keyOffsets[event.key];
    if (!offset || !current || event.altKey || event.metaKey) return;
    event.preventDefault();
    buttons[Math.max(0, Math.min(buttons.length - 1, buttons.indexOf(current) + offset))]?.focus();
  });
  return group;
}
