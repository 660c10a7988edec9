import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, vi } from 'vitest';
import { temporalAddress } from '../support/temporal-address.js';

export const main = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

const asTerminal = 'data:text/javascript,process.stdin.isTTY = process.stderr.isTTY = true';
const asScreen = 'data:text/javascript,Object.assign(process.stdout, { isTTY: true, columns: 80, rows: 24 })';

/** A user's folder with a config and no node_modules, in which the real command runs. */
export function createProject({ embedded = false } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'ynuo-project-'));
  cpSync(new URL('project', import.meta.url), folder, { recursive: true });
  const children = [];
  const write = (name, content) => {
    writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content));
    return name;
  };
  if (!embedded) write('.env', `TEMPORAL_ADDRESS=${temporalAddress()}\n`);

  function launch(words, stdin) {
    const child = spawn(process.execPath, words, { cwd: folder, stdio: [stdin, 'pipe', 'pipe'] });
    children.push(child);
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name].setEncoding('utf8').on('data', (text) => {
        output[name] += text;
      });
    }
    const says = async (pattern) => {
      await vi.waitFor(() => expect(output.stderr).toMatch(pattern), { timeout: 90_000 });
      return output.stderr.match(pattern);
    };
    return { child, says, ended: once(child, 'close').then(([code]) => ({ code, ...output })) };
  }

  const start = (...args) => launch([main, ...args], 'ignore');
  return {
    folder,
    start,
    /** The command takes its pipes for a terminal, and reads replies from `child.stdin`. */
    startInTerminal: (...args) => launch(['--import', asTerminal, main, ...args], 'pipe'),
    /** The command takes its standard output for a screen. */
    startOnScreen: (...args) => launch(['--import', asScreen, main, ...args], 'ignore'),
    write,
    ynuo: (...args) => start(...args).ended,
    has: (name) => existsSync(join(folder, name)),
    calls: () => readFileSync(join(folder, 'calls.log'), 'utf8').trim().split('\n'),
    remove() {
      for (const child of children) child.kill('SIGKILL');
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

/** As `createProject`, removed when the test ends. */
export function projectForTest(options) {
  const created = createProject(options);
  onTestFinished(created.remove);
  return created;
}

export const step = (id, tool, args = {}, requires = []) => ({ id, tool, args, requires });
