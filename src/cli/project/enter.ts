import { config } from 'dotenv';
import { YnuoError } from '../../core/errors.js';

/** Moves to the folder, if one is named, and adds the settings in its `.env` to the environment. Those already set win. */
export function enterProject(folder?: string): void {
  try {
    if (folder !== undefined) process.chdir(folder);
  } catch {
    throw new YnuoError('bad_usage', `The folder ${folder} cannot be opened. Check --cwd.`);
  }
  config({ quiet: true });
}
