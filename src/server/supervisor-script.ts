import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { serverFile } from './state.js';

/** The path of the supervisor's script. In a bundle, which has no such file, it is written into the data folder. */
export async function supervisorScript(home: string): Promise<string> {
  const installed = installedScript();
  if (installed) return installed;
  const { supervisorSource } = await import('./supervisor-source.js');
  const file = serverFile(home, 'supervisor.mjs');
  // Renamed into place, because another process may be about to run it.
  writeFileSync(`${file}.${process.pid}`, supervisorSource);
  renameSync(`${file}.${process.pid}`, file);
  return file;
}

/** The installed script is preferred, since the packages that it can make use of are sure to be beside it. */
function installedScript(): string | undefined {
  try {
    const here = fileURLToPath(import.meta.url);
    const script = join(here, '../../../dist/server/supervisor.js');
    return /supervisor-script\.[jt]s$/.test(here) && existsSync(script) ? script : undefined;
  } catch {
    // A CommonJS bundle has no `import.meta.url`.
    return undefined;
  }
}
