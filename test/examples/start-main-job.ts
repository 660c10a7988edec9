import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { onTestFinished } from 'vitest';
import { temporalAddress } from '../support/harness.js';

export function newFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'ynuo-start-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 10 }));
  return folder;
}

/** What `npm start` runs, in a folder of its own. */
export function start(args: string[], cwd = newFolder(), env: object = { TEMPORAL_ADDRESS: temporalAddress() }) {
  const command = [resolve('examples/compare/main.mjs'), ...args];
  return new Promise<{ status: unknown; stdout: string; stderr: string }>((done) => {
    execFile(
      process.execPath,
      command,
      { cwd, env: { ...process.env, YNUO_HOME: '', ...env } },
      (error, stdout, stderr) => done({ status: error?.code ?? 0, stdout: stdout.replace(/ +/g, ' '), stderr }),
    );
  });
}
