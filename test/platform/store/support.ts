import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { openStore } from '../../../src/platform/store/store.js';

export function emptyHome() {
  const home = mkdtempSync(join(tmpdir(), 'ynuo-test-'));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  return home;
}

export async function opened(home, url) {
  const store = await openStore(home, url);
  onTestFinished(() => store.close());
  return store;
}

/** Makes `place`, which gives a new database with no store in it yet: SQLite, unless `createDatabase` makes another. */
export const placeIn =
  (createDatabase = undefined) =>
  async () => {
    const [home, url] = [emptyHome(), await createDatabase?.()];
    return { home, url, open: () => opened(home, url) };
  };

/** Runs the real command in an empty folder. */
export function ynuo(env, ...words) {
  const main = fileURLToPath(new URL('../../../dist/cli/main.js', import.meta.url));
  const options = { cwd: emptyHome(), env: { ...process.env, ...env } };
  return new Promise((resolve) => {
    execFile(process.execPath, [main, ...words], options, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    );
  });
}

/** An unreliable network in front of the test's own Postgres. */
export async function relayTo(url) {
  const target = new URL(url);
  const sockets = new Set();
  const relay = {
    /** Nothing gets through, and nothing is closed. */
    silent: false,
    /** For each text: the next transaction that sends it commits, and its connection breaks before the answer. */
    loseCommitsOf: [],
  };
  const server = createServer((client) => {
    const database = connect(Number(target.port), '127.0.0.1');
    let [marked, committing] = [false, false];
    client.on('data', (data) => {
      if (relay.silent) return;
      if (relay.loseCommitsOf.length > 0 && data.includes(relay.loseCommitsOf[0])) marked = true;
      committing = marked && data.includes('commit\0');
      if (committing) relay.loseCommitsOf.shift();
      database.write(data);
    });
    database.on('data', (data) => (committing ? client.destroy() : client.write(data)));
    for (const socket of [client, database]) {
      sockets.add(socket.setNoDelay());
      socket.on('error', () => {}).on('close', () => [client, database].map((end) => end.destroy()));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return Object.assign(relay, { url: url.replace(`:${target.port}/`, `:${server.address().port}/`) });
}
