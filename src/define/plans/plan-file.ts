import { readFile, stat } from 'node:fs/promises';
import { messageOf, YnuoError } from '../../core/errors.js';
import { ceilings } from '../../core/limits.js';

/** What a file's parser makes of it: a value, or the first mistake and the offset at which it stands. */
export type ParseResult = { value: unknown } | { mistake: string; offset: number };

/** Room for the indentation and comments of the largest plan. */
const maxFileBytes = 4 * ceilings.requestBytes;

/** Reads a plan or a template: as JSON where the file's name says so, else as YAML. */
export async function readPlanFile(path: string): Promise<unknown> {
  const text = await readText(path);
  const { parseText } = /\.jsonc?$/i.test(path) ? await import('./parse-json.js') : await import('./parse-yaml.js');
  let parsed: ParseResult;
  try {
    parsed = parseText(text);
  } catch (error) {
    const cause =
      error instanceof RangeError ? `It is nested more than ${ceilings.nesting} levels deep` : messageOf(error);
    throw new YnuoError('bad_plan_file', `${path} cannot be read. ${cause}.`);
  }
  if ('mistake' in parsed) {
    const lines = text.slice(0, parsed.offset).split('\n');
    const place = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
    throw new YnuoError('bad_plan_file', `${path}, ${place}: ${parsed.mistake}`);
  }
  if (parsed.value === undefined || parsed.value === null) {
    throw new YnuoError('bad_plan_file', `${path} is empty. A plan needs a list of "steps".`);
  }
  return parsed.value;
}

const remedies: Record<string, string> = {
  ENOENT: 'There is no such file. A relative path starts at the current folder.',
  EISDIR: 'It is a folder. Name a JSON or YAML file.',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'It is not UTF-8 text. Save it as UTF-8.',
};

export async function readText(path: string): Promise<string> {
  try {
    if ((await stat(path)).size > maxFileBytes)
      throw new Error(`It is larger than ${maxFileBytes} bytes. Split the task.`);
    return new TextDecoder('utf-8', { fatal: true }).decode(await readFile(path)).replace(/\r\n?/g, '\n');
  } catch (error) {
    const remedy = remedies[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
    throw new YnuoError('bad_plan_file', `${path} cannot be read. ${remedy}`);
  }
}
