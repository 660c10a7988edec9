import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, YnuoError } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import { note } from '../../platform/terminal/output.js';
import { pageOf } from '../../report/page.js';
import { spelledOut } from '../../report/visible.js';
import { rejoin } from '../access/session.js';
import { inspect } from '../inspection/inspect.js';
import { describeEnding, outputText } from '../output/result.js';
import type { ConfigOption } from '../project/config.js';

const outputChars = 100_000;

export default async function report(id: string, options: ConfigOption & { out: string }): Promise<void> {
  const { trace, attention, result, unread } = await inspect(await rejoin(options), id, (events) => events);
  if (unread) throw unread;
  const output = result && outputText(result);
  const ending = result && describeEnding(spelledOut({ ...result, output: null }), { allEffects: false });
  const page = await pageOf({ ...trace, attention, ending, output: output && clip(output, outputChars) });
  try {
    await mkdir(dirname(options.out), { recursive: true });
    await writeFile(options.out, page);
  } catch (error) {
    throw new YnuoError('bad_usage', `Cannot write the report: ${messageOf(error)}. Give --out the path of a file.`);
  }
  note(`Wrote ${options.out}.`);
}
