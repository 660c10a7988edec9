// Makes a fresh or updated clone ready to run. It has no dependencies, because they may be what is missing.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

function npm(command) {
  // Standard output belongs to the command that runs next.
  const { status } = spawnSync(`npm ${command}`, { shell: true, stdio: ['ignore', 2, 2] });
  if (status === 0) return;
  console.error(`"npm ${command}" failed. Its output is above.`);
  process.exit(1);
}

function packagesIn(lockFile) {
  return existsSync(lockFile) ? JSON.parse(readFileSync(lockFile, 'utf8')).packages : {};
}

function isInstalled() {
  // npm writes this list last, so an interrupted install has none.
  const installed = packagesIn('node_modules/.package-lock.json');
  return Object.entries(packagesIn('package-lock.json')).every(
    ([path, { version, optional }]) => !path || optional || (installed[path]?.version === version && existsSync(path)),
  );
}

function changedAt(path) {
  return statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

function isBuilt() {
  // The workflow bundle is the last thing that a build writes.
  const { version } = packagesIn('package-lock.json')['node_modules/@temporalio/worker'];
  const builtAt = changedAt(`dist/workflows.bundle.${version}.txt`);
  const sources = readdirSync('src', { recursive: true }).map((path) => join('src', path));
  return [...sources, 'tsconfig.json', 'package-lock.json'].every((path) => changedAt(path) <= builtAt);
}

const installed = isInstalled();
if (!installed) {
  console.error('Installing dependencies...');
  // This is also the `prepare` script: it must not call itself, nor inherit the flag of `npm pack --dry-run`.
  npm('ci --include=dev --ignore-scripts --no-dry-run --no-audit --no-fund --loglevel=error');
}
if (!installed || !isBuilt()) {
  console.error('Building...');
  npm('run --silent build');
}
