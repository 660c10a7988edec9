import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, YnuoError } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import { note } from '../../platform/terminal/output.js';
import { escapeStrings } from '../../report/escape.js';
import { pageOf } from '../../report/page.js';
import { connectExisting } from '../access/connect.js';
import { inspect } from '../inspection/inspect.js';
import { describeEnding, outputText } from '../output/result.js';
import type { ConfigOption } from '../project/config.js';

const outputChars = 100_000;

export default async function report(id: string, options: ConfigOption & { out: string }): Promise<void> {
  const { trace, attention, result, logError } = await inspect(await connectExisting(options), id, (events) => events);
  if (logError) throw logError;
  const output = result && outputText(result);
  const ending = result && describeEnding(escapeStrings({ ...result, output: null }), { allEffects: false });
  const page = await pageOf({ ...trace, attention, ending, output: output && clip(output, outputChars) });
  try {
    await mkdir(dirname(options.out), { recursive: true });
    await writeFile(options.out, page);
  } catch (error) {
    throw new YnuoError('bad_usage', `Cannot write the report: ${messageOf(error)}. Give --out the path of a file.`);
  }
  note(`Wrote ${options.out}.`);
}
