import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { build } from 'esbuild';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { createWorker } from 'ynuo/worker';
import { readState, serverFile } from '../../src/server/state.js';
import { eventually } from '../support/harness.js';
import { root } from '../support/manual.js';
import { spy } from '../support/tools.js';

// Outside the repository, where no package can be found.
const scratch = mkdtempSync(join(tmpdir(), 'ynuo-bundled-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));

const backend = `
  import { createClient } from 'ynuo/client';
  import { createHandler } from 'ynuo/http';
  createClient().then(async (client) => {
    createHandler({ client, agent: 'a', authorize: () => undefined });
    const task = await client.start({ plan: { steps: [{ id: 'greet', tool: 'greet' }], output: '{{steps.greet}}' } });
    console.log((await task.result({ onWarning() {} })).output);
    await client.close();
  });`;

// The packages under Temporal's client are CommonJS, and need this in any ESM bundle.
const banner = { js: "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);" };

async function bundle(file, options) {
  const outfile = join(scratch, 'out', file);
  const stdin = { contents: backend, resolveDir: root };
  const { warnings } = await build({ stdin, outfile, bundle: true, platform: 'node', logLevel: 'silent', ...options });
  expect(warnings).toEqual([]);
  return outfile;
}

function run(file, cwd) {
  const child = spawn(process.execPath, [file], { cwd, stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => void child.kill('SIGKILL'));
  return Promise.all([text(child.stdout), once(child, 'exit')]).then(([output, [status]]) => [output, status]);
}

test.each([
  ['ESM', 'backend.mjs', { format: 'esm', banner }],
  ['minified CommonJS', 'backend.cjs', { format: 'cjs', minify: true }],
])(
  'two copies of a backend bundled as %s start one embedded server, with no package in reach',
  async (_, name, options) => {
    const file = await bundle(name, options);
    const cwd = join(scratch, `cwd-${name}`);
    const home = join(cwd, '.ynuo');
    mkdirSync(cwd);
    const backends = Promise.all([run(file, cwd), run(file, cwd)]);
    // Only now may the worker come, or it would start the server itself.
    await eventually(() => readState(home)?.serverPid);
    expect(existsSync(serverFile(home, 'keeper.lock'))).toBe(false);
    const agents = [defineAgent({ name: 'a', tools: [spy('greet', { run: () => 'Hello.' })] })];
    const worker = await createWorker({ agents, home, workerOptions: { debugMode: true } });
    void worker.run();
    try {
      expect(await backends).toEqual(Array(2).fill(['Hello.\n', 0]));
      // The package's own supervisor must give way to the bundle's.
      const rival = spawn(process.execPath, [join(root, 'dist/server/supervisor.js'), home]);
      const { keeperPid } = readState(home);
      expect(await once(rival, 'exit')).toEqual([0, null]);
      expect(readState(home).keeperPid).toBe(keeperPid);
    } finally {
      await worker.shutdown();
    }
    await eventually(() => readState(home) === undefined);
  },
);
