import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Connection } from '@temporalio/client';
import { afterAll, afterEach, beforeEach, expect, test, vi } from 'vitest';
import { locateServer } from '../../src/server/locate.js';
import { readState, serverFolder, writeState } from '../../src/server/state.js';

const scratch = mkdtempSync(join(tmpdir(), 'ynuo-server-'));
const patience = { timeout: 60_000, interval: 100 };
const children = [];

beforeEach(() => void vi.stubEnv('TEMPORAL_ADDRESS', ''));
afterEach(() => {
  vi.unstubAllEnvs();
  for (const child of children.splice(0)) child.kill('SIGKILL');
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

/** A process in a group of its own, as a shell would start it. */
function node(script) {
  const child = spawn(process.execPath, ['--input-type=module', '-e', script], { detached: true });
  children.push(child);
  return child;
}

async function holder(home, { stay = true } = {}) {
  const child = node(`
    import { locateServer } from ${JSON.stringify(new URL('../../dist/server/locate.js', import.meta.url))};
    console.log((await locateServer({ home: ${JSON.stringify(home)}, start: true })).connection.address);
    if (${stay}) process.stdin.resume();`);
  const exited = once(child, 'exit');
  const [address] = await once(createInterface(child.stdout), 'line');
  return { child, address, exited };
}

async function describeNamespace({ connection, namespace }) {
  const open = Connection.lazy(connection);
  return open.workflowService.describeNamespace({ namespace }).finally(() => open.close());
}

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

async function untilStopped(home) {
  const { serverPid } = readState(home);
  await expect.poll(() => isRunning(serverPid) || readState(home) !== undefined, patience).toBe(false);
}

test('commands that start at once share one server, which lives until the last of them is gone', async () => {
  const home = join(scratch, 'a long path '.repeat(12), '数据');
  const [first, second] = await Promise.all([holder(home), holder(home)]);
  expect(second.address).toBe(first.address);
  const { serverPid } = readState(home);
  const server = await locateServer({ home, start: false });
  expect(server).toMatchObject({ embedded: true, connection: { address: first.address } });
  expect(first.address).toMatch(/^127\.0\.0\.1:/);
  expect(readFileSync(join(home, '.gitignore'), 'utf8')).toBe('*\n');

  process.kill(-first.child.pid, 'SIGINT');
  process.kill(-second.child.pid, 'SIGINT');
  await Promise.all([first.exited, second.exited]);
  const last = await holder(home);
  const { config } = await describeNamespace(server);
  expect(Number(config.workflowExecutionRetentionTtl.seconds)).toBe(30 * 86_400);
  expect((await fetch(server.uiUrl)).status).toBe(200);
  expect(readState(home).serverPid).toBe(serverPid);

  const copy = join(scratch, 'copy');
  cpSync(home, copy, { recursive: true });
  await expect(locateServer({ home: copy, start: false })).rejects.toMatchObject({ code: 'no_server' });

  await server.release();
  last.child.kill('SIGKILL');
  await untilStopped(home);
});

test('a killed server or keeper comes back on the same port with its data', async () => {
  const home = join(scratch, 'killed');
  const server = await locateServer({ home, namespace: 'billing', start: true });
  const { namespaceInfo } = await describeNamespace(server);
  for (const victim of ['serverPid', 'keeperPid']) {
    const before = readState(home);
    process.kill(before[victim], 'SIGKILL');
    await expect.poll(() => readState(home).serverPid, patience).not.toBe(before.serverPid);
    await vi.waitFor(
      async () => expect((await describeNamespace(server)).namespaceInfo.id).toBe(namespaceInfo.id),
      patience,
    );
  }
  await server.release();
  await untilStopped(home);
});

test("stale state costs no stranger its process or port, and a lease doesn't keep a program alive", async () => {
  const home = join(scratch, 'stale');
  const stranger = node('process.stdin.resume()');
  let connections = 0;
  const busy = createServer((socket) => {
    connections += 1;
    socket.destroy();
  }).listen(0, '127.0.0.1');
  const chatty = createServer((socket) => socket.end('220 hello\n')).listen(0, '127.0.0.1');
  await Promise.all([once(busy, 'listening'), once(chatty, 'listening')]);
  const { port } = busy.address();
  mkdirSync(serverFolder(home), { recursive: true });
  const pids = { keeperPid: stranger.pid, serverPid: stranger.pid };
  writeState(home, { ...pids, keeperPort: chatty.address().port, ports: { port, uiPort: port } });

  const { address, exited } = await holder(home, { stay: false });
  expect(await exited).toEqual([0, null]);
  expect(address).not.toBe(`127.0.0.1:${port}`);
  expect([connections, stranger.signalCode]).toEqual([0, null]);
  await expect.poll(() => readState(home), patience).toBeUndefined();
  busy.close();
  chatty.close();
});

test('joining where no server runs names the remedy and creates nothing', async () => {
  const home = join(scratch, 'none');
  await expect(locateServer({ home, start: false })).rejects.toThrow(/ynuo dev.*TEMPORAL_ADDRESS/);
  expect(existsSync(home)).toBe(false);
});

test('a CLI that cannot serve is reported in its own words', async () => {
  const cli = join(scratch, 'old-temporal');
  writeFileSync(cli, '#!/bin/sh\necho "unknown flag: --ip" >&2\nexit 1\n', { mode: 0o755 });
  vi.stubEnv('YNUO_TEMPORAL_CLI', cli);
  await expect(locateServer({ home: join(scratch, 'old'), start: true })).rejects.toThrow(/unknown flag: --ip/);
});
