import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, YnuoError } from '../../core/errors.js';
import { note } from '../../platform/terminal/output.js';
import { pageOf } from '../../report/page.js';
import { connectExisting } from '../access/connect.js';
import { inspect } from '../inspection/inspect.js';
import type { ConfigOption } from '../project/config.js';

export default async function report(id: string, options: ConfigOption & { out: string }): Promise<void> {
  const { trace, logError } = await inspect(await connectExisting(options), id, (events) => events);
  if (logError) throw logError;
  const page = pageOf(trace);
  try {
    await mkdir(dirname(options.out), { recursive: true });
    await writeFile(options.out, page);
  } catch (error) {
    throw new YnuoError('bad_usage', `Cannot write the report: ${messageOf(error)}. Give --out the path of a file.`);
  }
  note(`Wrote ${options.out}.`);
}
