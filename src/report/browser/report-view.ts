import type { Report } from '../types.js';
import { chartPanel } from './chart.js';
import { Details } from './details.js';
import { el, keepingPlace, type Part, part } from './dom.js';
import { planPanel } from './graph.js';
import { logPanel } from './log.js';
import { resultPanel } from './result.js';
import { activityPanel, header, pointers, templatePanel, usagePanel } from './summary.js';

interface Options {
  /** Goes below the header, and is left alone by updates. */
  controls?: HTMLElement;
  /** Asks for large values that the report has only by reference. */
  fetchValues?(refs: string[]): void;
  /** Removes the view's listeners from the window. */
  signal?: AbortSignal;
}

/** A task's report, in a file or in the console. */
export class ReportView {
  readonly element: HTMLElement;
  readonly details: Details;
  private readonly parts: Part[];

  constructor(report: Report, { controls, fetchValues, signal }: Options = {}) {
    const details = new Details(report, fetchValues, signal);
    const log = logPanel(details);
    this.details = details;
    this.parts = [
      part(() => header(details.report)),
      { element: controls ?? el('div'), draw: () => {} },
      part(() => pointers(details, log.showProblems)),
      part(() => activityPanel(details.report)),
      part(() => resultPanel(details.report)),
      part(() => templatePanel(details.report)),
      planPanel(details),
      part(() => chartPanel(details)),
      part(() => usagePanel(details.report)),
      log,
    ];
    const main = el(
      'main',
      {},
      this.parts.map(({ element }) => element),
    );
    this.element = el('div', { class: 'report' }, main, details.pane);
    for (const { draw } of this.parts) draw();
  }

  /** Shows a later state of the task, and keeps the reader's focus, choices and scroll positions. */
  update(report: Report): void {
    keepingPlace(this.element, () => {
      this.details.report = report;
      for (const { draw } of this.parts) draw();
      this.details.redraw();
    });
  }
}
