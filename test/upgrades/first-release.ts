// An earlier release, built from this repository's history against today's packages.
import { execFile, spawnSync } from 'node:child_process';
import { copyFileSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll } from 'vitest';

const commits = { '0.1.0': '5ce2b35', '0.2.0': '659a7ab' };
const run = promisify(execFile);

/** Returns a function that gives the options for `spawnWorker`, or skips the test where the history is missing. */
export function useRelease(version, config) {
  const commit = commits[version];
  let folder = '';
  let built = null;
  afterAll(() => folder && rmSync(folder, { recursive: true, force: true }));

  async function build() {
    folder = mkdtempSync(join(tmpdir(), 'ynuo-release-'));
    const archive = join(folder, 'source.tar');
    await run('git', ['archive', '--output', archive, commit, 'src', 'scripts', 'package.json', 'tsconfig.json']);
    await run('tar', ['-xf', archive], { cwd: folder });
    symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
    await run(resolve('node_modules/.bin/tsc'), ['--noCheck'], { cwd: folder });
    await run(process.execPath, ['scripts/bundle-workflows.mjs'], { cwd: folder });
    // In that folder, "ynuo" is the old package.
    const copies = { main: join(folder, 'main.mjs'), config: join(folder, 'config.mjs') };
    copyFileSync('test/support/worker-main.mjs', copies.main);
    copyFileSync(config, copies.config);
    return copies;
  }

  return ({ skip }) => {
    skip(
      spawnSync('git', ['cat-file', '-e', commit]).status !== 0,
      `This checkout lacks ${commit}, release ${version}.`,
    );
    built ??= build();
    return built;
  };
}
