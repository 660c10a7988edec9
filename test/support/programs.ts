import { existsSync, realpathSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** The real path of a program on PATH. Without it tests skip, but in CI they fail. */
export function findProgram(name) {
  const found = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
  if (!found && process.env.CI) throw new Error(`${name} is not on PATH. .ci/run installs it.`);
  return found && realpathSync(found);
}
