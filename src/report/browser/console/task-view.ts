import { h, render } from 'preact';
import type { TaskEvent } from '../../../core/events.js';
import type { Json } from '../../../core/json.js';
import { holdsCalls } from '../../../core/status.js';
import { escapeStrings } from '../../escape.js';
import { storedFields } from '../../facts.js';
import { reportOf } from '../../report.js';
import type { Report, Snapshot } from '../../types.js';
import { el, fill } from '../dom.js';
import { ReportView } from '../report-view.js';
import { CallError, read } from './api.js';
import { followLog } from './follow-log.js';
import { poll } from './poll.js';
import { RequestList } from './request-list.js';
import { TaskControls } from './task-controls.js';

/** The clock of an open task goes on while nothing else changes. */
const idleRedraw = 5_000;

/** A task's report, made anew in the page whenever its log or its status has changed. */
export class TaskView {
  readonly element = el('div', {}, el('main', { class: 'page' }, el('p', { class: 'empty' }, 'Loading…')));
  private readonly events: TaskEvent[] = [];
  private readonly fetched = new Set<string>();
  private readonly requests: RequestList;
  private readonly controls: TaskControls;
  private readonly refresh: () => void;
  private snapshot?: Snapshot;
  private view?: HTMLElement;
  private readonly placeControls = (part: HTMLElement | null): void =>
    part?.append(this.controls.element, this.requests.element);
  private drawnAt = 0;
  private isDrawDue = false;

  constructor(
    private readonly id: string,
    private readonly signal: AbortSignal,
    onSettled: () => void,
  ) {
    this.refresh = poll(signal, () => this.readStatus());
    const changed = (): void => {
      this.refresh();
      onSettled();
    };
    this.requests = new RequestList({ linksToTask: false, onSettled: changed });
    this.controls = new TaskControls(id, changed);
  }

  private async readStatus(): Promise<number | undefined> {
    const answer = await read('task', { task: this.id }, this.signal).catch((error) => {
      if (!(error instanceof CallError && error.status === 404)) throw error;
      fill(
        this.element,
        el('main', { class: 'page' }, el('h1', {}, 'No such task'), el('p', {}, escapeStrings(error.message))),
      );
    });
    if (!answer) return undefined;
    const { snapshot, requests, uiLink } = answer;
    if (!this.snapshot) this.follow();
    const hasChanged = JSON.stringify(snapshot) !== JSON.stringify(this.snapshot);
    this.snapshot = snapshot;
    const isServed = !snapshot.status.warning || holdsCalls(snapshot.status.warning);
    this.requests.update(requests, isServed);
    this.controls.update(snapshot.status.state, uiLink);
    if (hasChanged || Date.now() - this.drawnAt > idleRedraw) this.drawSoon();
    // The log tells of every change, apart from a tool's progress, a missing worker and a termination.
    const isQuiet = answer.isBilled && !snapshot.status.steps.some(({ status }) => status === 'running');
    return snapshot.result ? undefined : isQuiet && isServed ? 60_000 : 1_500;
  }

  private follow(): void {
    followLog(this.signal, {
      task: this.id,
      text: false,
      hasEnded: () => this.snapshot?.result !== undefined,
      take: async (parts, isLast) => {
        const events = parts as TaskEvent[];
        for (const { type, data = {} } of events) {
          if (data.stepsRef) data.steps = await this.value(data.stepsRef);
          if (type === 'task' && data.inputRef) data.input = await this.value(data.inputRef);
        }
        this.events.push(...events);
        if (events.length > 0) this.drawSoon();
        if ((isLast || events.length > 0) && !this.snapshot?.result) this.refresh();
      },
    });
  }

  private value(ref: Json): Promise<Json> {
    return read('value', { task: this.id, ref: `${ref}` }, this.signal);
  }

  /** A large input or output is read only once someone opens its entry. */
  private async fetchValue(ref: string): Promise<void> {
    if (this.fetched.has(ref)) return;
    this.fetched.add(ref);
    const value = await this.value(ref).catch(() => undefined);
    this.fetched.delete(ref);
    if (value === undefined) return;
    for (const { data = {} } of this.events)
      for (const name of storedFields) if (data[`${name}Ref`] === ref) data[name] = value;
    this.drawSoon();
  }

  private drawSoon(): void {
    if (this.isDrawDue) return;
    this.isDrawDue = true;
    const attempt = (): void => {
      if (this.signal.aborted) return;
      if (isReaderBusy(this.element)) return void setTimeout(attempt, 200);
      this.isDrawDue = false;
      this.draw();
    };
    // A long log takes a while to draw, and arrives in many pages.
    setTimeout(attempt, this.view ? Math.min(1_000, this.events.length / 4) : 150);
  }

  private draw(): void {
    if (!this.snapshot) return;
    const whole = reportOf(this.snapshot, this.events);
    // The requests have their cards.
    const report: Report = escapeStrings({
      ...whole,
      attention: whole.attention.filter(({ kind }) => kind !== 'person'),
    });
    this.drawnAt = Date.now();
    this.view ??= el('div');
    if (!this.view.parentNode) fill(this.element, this.view);
    const controls = h('div', { class: 'part', ref: this.placeControls });
    const fetchValues = (refs: string[]): void => void Promise.all(refs.map((ref) => this.fetchValue(ref)));
    render(h(ReportView, { report, controls, fetchValues }), this.view);
  }
}

/** Drawing would drop a click that has begun, or the text that is selected. */
function isReaderBusy(view: HTMLElement): boolean {
  const selection = getSelection();
  const anchor = selection?.isCollapsed === false ? selection.anchorNode?.parentElement : undefined;
  return (
    view.querySelector('button[data-key]:active') !== null ||
    (!!anchor && view.contains(anchor) && !anchor.closest('.request'))
  );
}
