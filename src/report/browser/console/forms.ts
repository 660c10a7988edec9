import type { Json } from '../../../core/json.js';
import { escapeControls, spellInvisible } from '../../escape.js';
import { type Child, el } from '../dom.js';

export function button(label: string, onClick: () => void, kind = ''): HTMLButtonElement {
  const element = el('button', { type: 'button', class: `button ${kind}` }, label);
  // The second click of a double click could land on what has moved into its place.
  element.addEventListener('click', ({ detail }) => detail <= 1 && onClick());
  return element;
}

export function submitButton(label: string, kind = 'primary'): HTMLButtonElement {
  const element = el('button', { class: `button ${kind}` }, label);
  element.addEventListener('click', (event) => event.detail > 1 && event.preventDefault());
  return element;
}

export function actions(...buttons: Child[]): HTMLElement {
  return el('div', { class: 'actions' }, buttons);
}

let hints = 0;

export function field(label: string, control: HTMLElement, hint?: string): HTMLElement {
  control.id = `field-${++hints}`;
  if (hint) control.setAttribute('aria-describedby', `${control.id}-hint`);
  const note = hint && el('p', { class: 'hint', id: `${control.id}-hint` }, hint);
  return el('div', { class: 'field' }, el('label', { for: control.id }, label), control, note);
}

export function checkbox(label: string, checked = false): [HTMLElement, HTMLInputElement] {
  const input = el('input', { type: 'checkbox' });
  input.checked = checked;
  return [el('label', { class: 'check' }, input, label), input];
}

export function jsonBox(value?: Json): HTMLTextAreaElement {
  const box = el('textarea', { class: 'json', spellcheck: 'false', autocapitalize: 'off', autocomplete: 'off' });
  setJson(box, value);
  return box;
}

/** An invisible character is written as its escape, which JSON reads back as that character. */
export function setJson(box: HTMLTextAreaElement, value?: Json): void {
  box.value = value === undefined ? '' : spellInvisible(JSON.stringify(value, null, 2));
  box.rows = Math.max(3, Math.min(18, box.value.split('\n').length + 1));
}

/** Nothing for an empty box. */
export function readJson({ value }: HTMLTextAreaElement, what: string): Json | undefined {
  if (value.trim() === '') return undefined;
  let parsed: Json;
  try {
    parsed = JSON.parse(value);
  } catch (error) {
    throw new Error(`${what} must be JSON. ${(error as Error).message}`);
  }
  const numbers = value.replace(/"(?:[^"\\]|\\.)*"/g, '').match(/-?\d[\d.e+-]*/gi) ?? [];
  const inexact = numbers.find(
    (text) =>
      !Number.isFinite(Number(text)) ||
      (/^-?\d+$/.test(text) && `${Number(text)}` !== text && !Number.isSafeInteger(Number(text))),
  );
  if (inexact) throw new Error(`The number ${inexact} is too large to be sent exactly. Put it in quotes.`);
  return parsed;
}

/** Runs one action at a time, and shows why it failed. */
export class Attempts {
  readonly problem = el('p', { class: 'problem', role: 'alert' });
  isBusy = false;

  constructor(private readonly within: HTMLElement) {}

  async run(action: () => Promise<void>): Promise<void> {
    if (this.isBusy) return;
    this.setBusy(true);
    this.problem.textContent = '';
    try {
      await action();
    } catch (error) {
      this.problem.textContent = escapeControls((error as Error).message);
    } finally {
      this.setBusy(false);
    }
  }

  /** Buttons stay enabled, because a disabled one would lose the focus. */
  private setBusy(isBusy: boolean): void {
    this.isBusy = isBusy;
    this.within.ariaBusy = `${isBusy}`;
  }
}

/** Ctrl-Enter or Cmd-Enter submits it from a text box too. */
export function form(onSubmit: () => void, ...children: (Child | Child[])[]): HTMLFormElement {
  const element = el('form', {}, ...children);
  element.addEventListener('submit', (event) => {
    event.preventDefault();
    onSubmit();
  });
  element.addEventListener('keydown', ({ key, ctrlKey, metaKey }) => {
    if (key === 'Enter' && (ctrlKey || metaKey)) element.requestSubmit();
  });
  return element;
}
