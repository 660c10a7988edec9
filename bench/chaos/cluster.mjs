import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createClient } from 'ynuo/client';
import { choosePorts, devServerArguments, waitUntilListening } from '../../dist/server/dev-server.js';
import { findTemporalCli } from '../../dist/server/find-cli.js';
import { cleanEnvironment } from '../support/environment.mjs';

/** A Temporal server on a database file, and its workers. Whatever is killed is replaced. */
export class Cluster {
  /** Has the server's database, Ynuo's store if that is SQLite, and `workers.log`. */
  folder = mkdtempSync(join(tmpdir(), 'ynuo-chaos-'));
  workers = [];
  /** Aborts if a process ends that nobody killed. */
  #broken = new AbortController();
  broken = this.#broken.signal;
  #children = new Set();
  #spares = [];
  #log = openSync(join(this.folder, 'workers.log'), 'a');

  /** `program` is a worker that calls `serve`, and `env` is added to its environment. */
  constructor({ program = new URL('worker.mjs', import.meta.url), size = 2, env } = {}) {
    Object.assign(this, { program, size, env });
  }

  /** Start-up is most of a kill's cost, so `spares` workers get ready ahead of time. They don't poll until needed. */
  async start({ spares = 0, databaseUrl, liveness, clientOptions } = {}) {
    this.env = { ...cleanEnvironment, ...this.env, YNUO_DATABASE_URL: databaseUrl, YNUO_LIVENESS: liveness };
    this.cli = await findTemporalCli();
    this.port = (await choosePorts({ port: 0, uiPort: 0 })).port;
    this.settings = { address: `127.0.0.1:${this.port}`, namespace: 'default', home: join(this.folder, 'home') };
    await this.#startServer();
    this.#spares = Array.from({ length: spares }, () => this.#prepareWorker());
    await Promise.all(Array.from({ length: this.size }, () => this.#addWorker()));
    this.client = await createClient({ ...this.settings, ...clientOptions });
  }

  /** Resolves once the process is gone. */
  async kill(child) {
    this.workers = this.workers.filter((worker) => worker !== child);
    if (!this.#children.delete(child)) return;
    child.kill('SIGKILL');
    await once(child, 'exit');
  }

  replace(child) {
    return child === this.server ? this.#startServer() : this.#addWorker();
  }

  async stop({ keepFolder = false } = {}) {
    this.#broken.abort(new Error('The run was stopped.'));
    await Promise.all([...this.#children].map((child) => this.kill(child)));
    await this.client?.close();
    closeSync(this.#log);
    if (!keepFolder) rmSync(this.folder, { recursive: true, force: true });
  }

  #watch(child, name) {
    this.#children.add(child);
    return child.on('exit', (code, signal) => {
      if (this.#children.delete(child))
        this.#broken.abort(new Error(`${name} ended by itself, with ${signal ?? code}.`));
    });
  }

  async #startServer() {
    this.broken.throwIfAborted();
    const args = devServerArguments({ port: this.port, databaseFile: join(this.folder, 'temporal.db') });
    this.server = this.#watch(spawn(this.cli, args, { stdio: ['ignore', 'pipe', 'pipe'] }), 'The server');
    await waitUntilListening(this.server, this.port);
  }

  #prepareWorker() {
    this.broken.throwIfAborted();
    const options = { env: this.env, execArgv: [], stdio: ['ignore', this.#log, this.#log, 'ipc'] };
    const child = this.#watch(fork(this.program, [JSON.stringify(this.settings)], options), 'A worker');
    return { child, ready: new Promise((resolve) => child.once('message', resolve).once('exit', resolve)) };
  }

  async #addWorker() {
    this.#spares.push(this.#prepareWorker());
    const { child, ready } = this.#spares.shift();
    await ready;
    this.broken.throwIfAborted();
    child.send('run');
    this.workers.push(child);
  }
}
