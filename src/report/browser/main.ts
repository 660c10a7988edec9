import { ReportView } from './report-view.js';

const view = new ReportView(JSON.parse(document.getElementById('report')?.textContent ?? ''));
document.title = `${view.details.report.tasks[0].id} · Ynuo report`;
document.body.prepend(view.element);
