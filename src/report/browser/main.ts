import type { Report } from '../types.js';
import { chartPanel } from './chart.js';
import { Details } from './details.js';
import { el } from './dom.js';
import { planPanel } from './graph.js';
import { logPanel } from './log.js';
import { header, resultPanel, usagePanel } from './summary.js';

const report: Report = JSON.parse(document.getElementById('report')?.textContent ?? '');
const details = new Details(report);
const panels = [planPanel(details), chartPanel(details), usagePanel(report), logPanel(details), resultPanel(report)];
document.title = `${report.tasks[0].id} · Ynuo report`;
document.body.prepend(el('main', {}, header(report), panels), details.pane);
