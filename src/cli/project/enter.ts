import { readFileSync, statSync } from 'node:fs';
import { messageOf, YnuoError } from '../../core/errors.js';

/** Moves to the folder, if one is named, and adds the settings in its `.env` to the environment. Those already set win. */
export async function enterProject(folder?: string): Promise<void> {
  try {
    if (folder !== undefined) process.chdir(folder);
  } catch {
    throw new YnuoError('bad_usage', `The folder ${folder} cannot be opened. Check --cwd.`);
  }
  const settings = await readSettings('.env');
  if (settings === '') return;
  const { parse, populate } = await import('dotenv');
  populate(process.env as Record<string, string>, parse(settings));
}

async function readSettings(file: string): Promise<string> {
  let text: string | undefined;
  try {
    // A secrets manager may serve the file through a pipe. A folder of this name is Python's.
    if (statSync(file, { throwIfNoEntry: false })?.isDirectory() !== false) return '';
    const { decodeText } = await import('../../platform/decode-text.js');
    text = decodeText(readFileSync(file));
  } catch (error) {
    throw new YnuoError(
      'bad_setting',
      `Cannot read ${file} (${messageOf(error)}). Let this user read it, or remove it.`,
    );
  }
  if (text !== undefined) return text;
  throw new YnuoError('bad_setting', `The file ${file} is not UTF-8 text. Save it as UTF-8.`);
}
