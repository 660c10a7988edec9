import { execFile } from 'node:child_process';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

// A developer's own model, server or data folder must never be reached.
const isSetting = (name) => /^(OPENAI|TEMPORAL|YNUO)_/.test(name) && name !== 'YNUO_TEMPORAL_CLI';
export const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !isSetting(name)));

export const tool = (name) => resolve('node_modules/.bin', name);
export const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));

/** Resolves to the standard output, and rejects with all of the output. */
export function run(cwd, command, ...args) {
  return new Promise((done, fail) => {
    execFile(command, args, { cwd, env, timeout: 900_000 }, (error, stdout) =>
      error ? fail(new Error(`${error.message}\n${stdout}`)) : done(stdout),
    );
  });
}

/** The URL of a new repository with the files as they are now, committed or not. */
export async function commitWorkingTree(folder) {
  const listed = await run('.', 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const path of listed.split('\0').filter(existsSync)) cpSync(path, join(folder, path));
  const settings = ['user.name=test', 'user.email=test@example.com', 'commit.gpgsign=false'];
  const git = (...args) => run(folder, 'git', ...settings.flatMap((setting) => ['-c', setting]), ...args);
  await git('init', '--quiet');
  await git('add', '--all');
  await git('commit', '--quiet', '--no-verify', '--message', 'Working tree');
  return `git+${pathToFileURL(folder)}`;
}

const importing =
  /(?:^(?:import|export) [^'"\n]*from |^import |\bimport\(|\brequire\(|\.url\)\()['"]([^'".][^'"]*)['"]/gm;

/** The packages that a built file loads. */
export function packagesLoadedBy(path) {
  return [...readFileSync(path, 'utf8').matchAll(importing)]
    .filter(([, specifier]) => !isBuiltin(specifier))
    .map(([, specifier]) => specifier.match(/^(@[^/]+\/)?[^/]+/)[0]);
}
