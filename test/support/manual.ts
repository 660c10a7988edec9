// Reads code out of the manual's pages, and runs their commands as a reader would.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const root = fileURLToPath(new URL('../..', import.meta.url));

export function codeBlocks(page) {
  const text = readFileSync(join(root, page), 'utf8');
  return [...text.matchAll(/^```(\w*)\n(.*?)^```/gms)].map(([, language, code]) => ({ language, code }));
}

export function commandsOf(page) {
  return codeBlocks(page)
    .filter(({ language }) => language === 'sh')
    .map(({ code }) => code.trim().split('\n'));
}

/** Runs one line in a shell, with this checkout's build in place of `npx ynuo`. */
export function startCommand(line, cwd, env = {}) {
  const child = spawn('sh', ['-c', line.replace(/^(npx )?ynuo/, 'exec "$NODE" "$MAIN"')], {
    cwd,
    env: { ...process.env, ...env, NODE: process.execPath, MAIN: join(root, 'dist/cli/main.js') },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      output += text;
    });
  }
  return { child, output: () => output, ended: once(child, 'close') };
}

/** What the line printed. It throws if the line fails. */
export async function runCommand(line, cwd, env = {}) {
  const { output, ended } = startCommand(line, cwd, env);
  const [status] = await ended;
  if (status !== 0) throw new Error(`${line} ended with ${status}:\n${output()}`);
  return output();
}
