import { render } from 'preact';
import type { Report } from '../types.js';
import { ReportView } from './report-view.js';

const report: Report = JSON.parse(document.getElementById('report')?.textContent ?? '');
document.title = `${report.tasks[0].id} · Ynuo report`;
render(<ReportView report={report} />, document.body.appendChild(document.createElement('div')));
