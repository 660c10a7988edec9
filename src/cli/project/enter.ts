import { readFileSync, statSync } from 'node:fs';
import { config } from 'dotenv';
import { messageOf, YnuoError } from '../../core/errors.js';

/** Moves to the folder, if one is named, and adds the settings in its `.env` to the environment. Those already set win. */
export function enterProject(folder?: string): void {
  try {
    if (folder !== undefined) process.chdir(folder);
  } catch {
    throw new YnuoError('bad_usage', `The folder ${folder} cannot be opened. Check --cwd.`);
  }
  config({ quiet: true, encoding: encodingOf('.env') });
}

/** Windows PowerShell writes UTF-16. Read as UTF-8, such a file would set nothing, and nobody would be told. */
function encodingOf(file: string): 'utf8' | 'utf16le' {
  // A secrets manager may serve the file through a pipe, which can be read only once.
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return 'utf8';
  let bytes: Buffer;
  try {
    bytes = readFileSync(file);
  } catch (error) {
    throw new YnuoError(
      'bad_setting',
      `Cannot read ${file} (${messageOf(error)}). Let this user read it, or remove it.`,
    );
  }
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf16le';
  if (!bytes.includes(0)) return 'utf8';
  throw new YnuoError('bad_setting', `The file ${file} is not UTF-8 text. Save it as UTF-8.`);
}
