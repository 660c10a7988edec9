import { duration, isUnder, pluralise, withItem } from '../format.js';
import type { Entry, Report, TracedTask } from '../types.js';
import { byKey, el, withArrowKeys } from './dom.js';
import { textView } from './values.js';

/** A step with more events than this has its problems listed first. */
const fewEvents = 12;

/** The pane that shows whatever was chosen last. */
export class Details {
  readonly pane = el('aside', { 'aria-label': 'Details', tabindex: '-1', 'data-key': 'details' });
  private tasks = new Map<string, TracedTask>();
  private current!: Report;
  private openerKey?: string;
  /** Draws what is open, from the latest report. */
  private show?: () => void;
  private isGoingBack = false;

  constructor(
    report: Report,
    private readonly fetchValues?: (refs: string[]) => void,
    signal?: AbortSignal,
  ) {
    this.report = report;
    this.clear();
    const isInDialog = (target: unknown): boolean => target instanceof Element && target.closest('dialog') !== null;
    addEventListener('keydown', ({ key, target }) => key === 'Escape' && !isInDialog(target) && this.leave(), {
      signal,
    });
    addEventListener('popstate', () => this.wentBack(), { signal });
  }

  get report(): Report {
    return this.current;
  }

  set report(report: Report) {
    this.current = report;
    this.tasks = new Map(report.tasks.map((task) => [task.id, task]));
  }

  /** The step's ID and item, prefixed with the path of the sub-agents that led to it. */
  placeOf({ taskId, stepId, item }: Pick<Entry, 'taskId' | 'stepId' | 'item'>): string {
    return withItem(`${this.tasks.get(taskId)?.path ?? ''}${stepId ?? ''}`, item);
  }

  /** Calls `show` when the element is clicked. A keyboard activation also moves the focus to the pane. */
  opens<Element extends HTMLElement>(element: Element, show: () => void): Element {
    element.addEventListener('click', (event) => {
      event.stopPropagation();
      if (!this.pane.contains(element)) this.markOpener(element.closest('button')?.dataset.key);
      this.show = show;
      show();
      this.pane.scrollTop = 0;
      this.addToHistory();
      if (event.detail === 0) this.pane.focus({ preventScroll: true });
    });
    return element;
  }

  redraw(): void {
    this.show?.();
    this.markOpener(this.openerKey);
  }

  row(entry: Entry, list: string): HTMLButtonElement {
    const { position, at, until, kind, tone, text, item } = entry;
    const row = el(
      'button',
      { class: `row ${kind} ${tone ?? ''}`, 'data-key': `${list}:${position}` },
      el('span', { class: 'when' }, `+${duration(at - this.report.startedAt)}`),
      el('span', { class: 'where' }, this.placeOf(entry)),
      el('span', { class: 'what' }, list !== 'log' && item !== undefined && `[${item}] `, text),
      el('span', { class: 'took' }, until !== undefined && duration(until - at)),
    );
    return this.opens(row, () => this.showEntry(position));
  }

  showEntry(position: number): void {
    const entry = this.report.entries.find((one) => one.position === position);
    if (!entry) return;
    const { at, until, open, kind, text, facts, refs } = entry;
    if (refs) this.fetchValues?.(refs);
    const span = until === undefined ? (open ? ', not yet over' : '') : `, for ${duration(until - at)}`;
    const when = `${new Date(at).toISOString()}${span}`;
    const title = kind === 'decision' ? (text.split('. ')[0] ?? text) : text;
    this.fill([kind, this.placeOf(entry)], title, factList([...facts, ['Time', when]]));
  }

  /** Without a step, shows what the task did outside its steps. `version` picks one of the task's plans. */
  showStep(taskId: string, stepId?: string, version?: number): void {
    const task = this.tasks.get(taskId) ?? this.report.tasks[0];
    const plans = task.plans.slice(0, version === undefined ? undefined : version + 1);
    const step = plans.flatMap(({ steps }) => steps).findLast(({ id }) => id === stepId);
    const path = task.path + (stepId ?? '');
    const entries = this.report.entries.filter((entry) =>
      entry.taskId === task.id ? entry.stepId === stepId : stepId && isUnder(this.placeOf(entry), path),
    );
    const isUnsent = step?.status === 'pending' && entries.some(({ unsent }) => unsent);
    const facts: Entry['facts'] = step
      ? [
          ['Status', isUnsent ? 'never sent' : step.status],
          ['Does', `${step.label}${step.forEach ? ', for each item' : ''}`],
          ['Needs', step.needs.join(', ')],
          ['Error', step.error ?? ''],
        ]
      : [['Goal', task.goal]];
    const problems = entries.length > fewEvents ? entries.filter(({ tone }) => tone) : [];
    this.fill(
      [step ? `${step.kind} step` : 'agent', task.path],
      stepId ?? task.agent,
      factList(facts),
      ...(problems.length > 0 ? this.list('problem', problems) : []),
      ...(entries.length > 0 ? this.list('event', entries) : [el('h3', {}, 'Nothing has happened in it')]),
    );
  }

  private list(noun: string, entries: Entry[]): HTMLElement[] {
    const rows = entries.map((entry) => this.row(entry, noun));
    return [el('h3', {}, pluralise(entries.length, noun)), withArrowKeys(el('div', { class: 'rows' }, rows))];
  }

  private fill(context: string[], title: string, ...content: HTMLElement[]): void {
    const close = el('button', { class: 'close', 'aria-label': 'Close the details', 'data-key': 'close' }, 'Close');
    close.addEventListener('click', () => this.leave());
    const kicker = el('p', { class: 'kicker' }, context.filter(Boolean).join(' · '));
    this.pane.replaceChildren(kicker, el('h2', {}, title), ...content, close);
    this.pane.className = 'filled';
  }

  private markOpener(key?: string): HTMLElement | null {
    const root = this.pane.parentElement ?? this.pane;
    byKey(root, this.openerKey)?.removeAttribute('aria-current');
    const opener = byKey(root, key ?? this.openerKey);
    if (key !== undefined) opener?.setAttribute('aria-current', 'true');
    this.openerKey = key;
    return opener;
  }

  /** Open details are one entry of the browser's history, so that Back closes them and stays on the page. */
  private addToHistory(): void {
    if (!this.isGoingBack && !history.state?.details) history.pushState({ details: true }, '');
  }

  private wentBack(): void {
    const wasAskedFor = this.isGoingBack;
    this.isGoingBack = false;
    if (!wasAskedFor) this.close();
    else if (this.show) this.addToHistory();
  }

  private leave(): void {
    if (!this.show) return;
    this.close();
    if (this.isGoingBack || !history.state?.details) return;
    this.isGoingBack = true;
    history.back();
  }

  private close(): void {
    if (!this.show) return;
    this.show = undefined;
    this.clear();
    this.markOpener(undefined)?.focus();
  }

  private clear(): void {
    const keys =
      'Tab moves between the parts of the page, and the arrow keys within one. Enter opens, and Esc returns.';
    this.pane.className = '';
    this.pane.replaceChildren(
      el('p', {}, 'Choose a step, a bar or a line of the log to see it here.'),
      el('p', {}, keys),
    );
  }
}

function factList(facts: Entry['facts']): HTMLElement {
  const rows = facts
    .filter(([, text]) => text !== '')
    .map(([name, text]) => {
      const isCode = name === 'Input' || name === 'Output';
      const isLong = isCode || text.length > 60;
      return el(
        'div',
        { class: isLong ? 'long' : undefined },
        el('dt', {}, name),
        el('dd', {}, isCode ? textView(name, text) : text),
      );
    });
  return el('dl', {}, rows);
}
