import { checkMethodOptions } from '../../client/options/options.js';
import { readAudit } from '../../client/reads/audit.js';
import { isPolled } from '../../client/temporal/workers.js';
import type { AuditEntry } from '../../core/contracts/audit.js';
import type { Read } from '../../core/contracts/record.js';
import { YnuoError } from '../../core/errors.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { stripControls, toJson } from '../../platform/terminal/text.js';
import { setting } from '../../server/settings.js';
import { connectExisting } from '../access/connect.js';
import { noStore, ownStore } from '../access/store.js';
import { readPeriod } from '../arguments/period.js';
import { readLabels } from '../arguments/values.js';
import type { ConfigOption } from '../project/config.js';

type Filter = Partial<Record<'tool' | 'agent' | 'principal' | 'since' | 'until', string>>;
type Options = ConfigOption & Filter & { label?: string[]; call?: string; csv?: boolean; taskQueue?: string };

const ownColumns = ['position', 'at', 'type', 'taskId', 'agent', 'principal', 'labels', 'stepId', 'tool'] as const;
const dataColumns = ['requestId', 'effect', 'attempt', 'outcome', 'by', 'reason', 'input', 'output'] as const;

export async function audit(task: string | undefined, options: Options): Promise<void> {
  const { label, tool, agent, principal, since, until, call, csv } = options;
  readPeriod(options);
  const labels = readLabels(label);
  const filter = { task, labels, tool, agent, principal, since, until };
  checkMethodOptions('audit', filter);
  if (call !== undefined && (csv || Object.values(filter).some((value) => value !== undefined)))
    throw new YnuoError('bad_usage', '--call traces one call, as JSON. Give it no task, filter or --csv.');

  const read = await openReader(options);
  if (call !== undefined) return printJson(await read('traceCall', { requestId: call }));
  const entries = readAudit(read, filter);
  // A filter that is refused must leave no heading behind.
  let next = await entries.next();
  if (next.done) note('No entry matches. Check how the filters are spelled, and their period.');
  if (csv) await print(csvRow([...ownColumns, ...dataColumns, 'message', 'data']));
  for (; !next.done; next = await entries.next()) await print(csv ? csvRow(cellsOf(next.value)) : toJson(next.value));
}

/** A store that is at hand needs no Temporal, which an auditor may not have. */
async function openReader(options: Options): Promise<Read> {
  const opened = await ownStore().open();
  if (opened) return opened.read;
  if (ownStore().databaseUrl || !setting('TEMPORAL_ADDRESS')) throw noStore();
  const { records, temporal } = await connectExisting(options, options.taskQueue);
  if (!(await isPolled(temporal, records.taskQueue))) throw noStore();
  return records.viaWorker(records.taskQueue);
}

function cellsOf(entry: AuditEntry): unknown[] {
  const { message, data } = entry;
  return [...ownColumns.map((name) => entry[name]), ...dataColumns.map((name) => data?.[name]), message, data];
}

/** As in RFC 4180. A spreadsheet would run a text that starts like a formula, so that gets an apostrophe. */
function csvRow(cells: unknown[]): string {
  const write = (cell: unknown): string => {
    if (cell === undefined || cell === null || typeof cell === 'number') return String(cell ?? '');
    const text = typeof cell === 'string' ? stripControls(cell) : toJson(cell);
    return `"${text.replace(/^(?=\s*[=+\-@＝＋－＠]|[\t\r\n'])/, "'").replaceAll('"', '""')}"`;
  };
  return cells.map(write).join();
}
