import { YnuoError } from '../../core/errors.js';
import { copyStore } from '../../platform/store/copy/copy-store.js';
import { sqliteFile } from '../../platform/store/store.js';
import { note, print, printJson, setStatusLine } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';
import { homeFolder, setting } from '../../server/settings.js';
import { checkAction } from '../arguments/owner.js';

export default async function store(action: string, { json }: { json?: boolean }): Promise<void> {
  checkAction('store', action, ['copy']);
  const url = setting('YNUO_DATABASE_URL');
  if (!url)
    throw new YnuoError('bad_usage', 'Set YNUO_DATABASE_URL to the Postgres database that is to get the store.');
  setStatusLine('Reading the store');
  const report = await copyStore(sqliteFile(homeFolder()), url, (table, rows) =>
    setStatusLine(`Copying ${table}: ${rows} rows`),
  ).finally(() => setStatusLine(''));
  if (json) return printJson(report);

  const { from, to, alreadyCopied, rows, leftOut } = report;
  const lines = Object.entries(rows).map(([table, count]) => `${String(count).padStart(10)}  ${table}`);
  await print(lines.join('\n'));
  if (leftOut.length > 0) note(`Left out tables that are not Ynuo's: ${oneLine(leftOut.join(', '))}.`);
  note(`${alreadyCopied ? `${to} already holds ${from}` : `Copied ${from} to ${to}`}, and every row matches.`);
  note(
    'Start the workers with this YNUO_DATABASE_URL and the same Temporal server. Start none on the SQLite store again.',
  );
}
