import type { Entry, Report, TracedTask } from '../types.js';
import { el, withArrowKeys } from './dom.js';
import { duration, isUnder, pluralise } from './format.js';

/** The pane that shows whatever was chosen last. */
export class Details {
  readonly pane = el('aside', { 'aria-label': 'Details', tabindex: '-1' });
  private readonly tasks: Map<string, TracedTask>;
  private opener?: HTMLElement;

  constructor(readonly report: Report) {
    this.tasks = new Map(report.tasks.map((task) => [task.id, task]));
    this.clear();
    this.pane.addEventListener('keydown', ({ key }) => key === 'Escape' && this.leave());
  }

  /** The step's ID, prefixed with the path of the sub-agents that led to it. */
  placeOf({ taskId, stepId }: Pick<Entry, 'taskId' | 'stepId'>): string {
    return `${this.tasks.get(taskId)?.path ?? ''}${stepId ?? ''}`;
  }

  /** Calls `show` when the element is clicked. A keyboard activation also moves the focus to the pane. */
  opens<Element extends HTMLElement>(element: Element, show: () => void): Element {
    element.addEventListener('click', (event) => {
      event.stopPropagation();
      if (!this.pane.contains(element)) {
        this.opener?.removeAttribute('aria-current');
        this.opener = element.closest('button') ?? element;
        this.opener.setAttribute('aria-current', 'true');
      }
      show();
      if (event.detail === 0) this.pane.focus({ preventScroll: true });
    });
    return element;
  }

  row(entry: Entry): HTMLButtonElement {
    const { at, until, kind, tone, text } = entry;
    const row = el(
      'button',
      { class: `row ${kind} ${tone ?? ''}` },
      el('span', { class: 'when' }, `+${duration(at - this.report.startedAt)}`),
      el('span', { class: 'where' }, this.placeOf(entry)),
      el('span', { class: 'what' }, text),
      el('span', { class: 'took' }, until !== undefined && duration(until - at)),
    );
    return this.opens(row, () => this.showEntry(entry));
  }

  showEntry(entry: Entry): void {
    const { at, until, open, kind, text, facts } = entry;
    const span = until === undefined ? (open ? ', not yet over' : '') : `, for ${duration(until - at)}`;
    const when = `${new Date(at).toISOString()}${span}`;
    const title = kind === 'decision' ? (text.split('. ')[0] ?? text) : text;
    this.fill([kind, this.placeOf(entry)], title, factList([...facts, ['Time', when]]));
  }

  /** Without a step, shows what the task did outside its steps. */
  showStep(
    task: TracedTask,
    stepId?: string,
    step = task.plans.flatMap(({ steps }) => steps).findLast(({ id }) => id === stepId),
  ): void {
    const path = task.path + (stepId ?? '');
    const entries = this.report.entries.filter((entry) =>
      entry.taskId === task.id ? entry.stepId === stepId : stepId && isUnder(this.placeOf(entry), path),
    );
    const facts: Entry['facts'] = step
      ? [
          ['Status', step.status],
          ['Does', `${step.label}${step.forEach ? ', for each item' : ''}`],
          ['Needs', step.needs.join(', ')],
          ['Error', step.error ?? ''],
        ]
      : [['Goal', task.goal]];
    const list = withArrowKeys(
      el(
        'div',
        { class: 'rows' },
        entries.map((entry) => this.row(entry)),
      ),
    );
    const count = el('h3', {}, entries.length > 0 ? pluralise(entries.length, 'event') : 'Nothing has happened in it');
    this.fill([step ? `${step.kind} step` : 'agent', task.path], stepId ?? task.agent, factList(facts), count, list);
  }

  private fill(context: string[], title: string, ...content: HTMLElement[]): void {
    const close = el('button', { class: 'close', 'aria-label': 'Close the details' }, 'Esc');
    close.addEventListener('click', () => this.leave());
    const kicker = el('p', { class: 'kicker' }, context.filter(Boolean).join(' · '));
    this.pane.replaceChildren(kicker, el('h2', {}, title), ...content, close);
    this.pane.className = 'filled';
    this.pane.scrollTop = 0;
  }

  private leave(): void {
    this.clear();
    this.opener?.removeAttribute('aria-current');
    this.opener?.focus();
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
        el('dd', {}, isCode ? el('pre', {}, text) : text),
      );
    });
  return el('dl', {}, rows);
}
