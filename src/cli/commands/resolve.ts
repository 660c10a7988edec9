import { YnuoError } from '../../core/errors.js';
import type { Resolution } from '../../core/task.js';
import { note } from '../../platform/terminal/output.js';
import { openTask } from '../access/session.js';
import { readValue } from '../arguments/values.js';
import { currentUser, requestAndValue, soleRequest } from '../output/waits.js';
import type { ConfigOption } from '../project/config.js';

interface Options extends ConfigOption {
  output?: string;
  by?: string;
}

function readResolution(outcome: string, output?: string): Resolution {
  if (outcome === 'happened') return { outcome, output: output === undefined ? undefined : readValue(output) };
  if (outcome !== 'absent' && outcome !== 'skip') {
    throw new YnuoError('bad_usage', `The outcome must be happened, absent or skip, not "${outcome}".`);
  }
  if (output !== undefined) throw new YnuoError('bad_usage', '--output goes only with the outcome "happened".');
  return { outcome };
}

export default async function resolve(
  id: string,
  first: string | undefined,
  second: string | undefined,
  options: Options,
): Promise<void> {
  const [given, outcome] = requestAndValue('outcome', first, second);
  const resolution = readResolution(outcome, options.output);
  const task = await openTask(id, options);
  const request = given ?? (await soleRequest(task, 'unknown_outcome'));
  await task.resolve(request, { ...resolution, by: options.by ?? currentUser() });
  note(`Resolved ${request} as ${outcome}.`);
}
