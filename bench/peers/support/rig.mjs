// What one job runs on: a new Temporal server with a database file, the model, and the contenders' processes.
import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { choosePorts, spawnDevServer, waitUntilListening } from '../../../dist/server/dev-server.js';
import { findTemporalCli } from '../../../dist/server/find-cli.js';
import { startPostgres } from '../../support/postgres.mjs';
import { firstLinks } from './links.mjs';
import { startModel } from './model.mjs';
import { verify } from './verify.mjs';

const patience = 30 * 60_000;

/** The caller's keys, proxies and settings stay out, so that a contender talks to loopback only. */
export const environment = {
  PATH: process.env.PATH,
  NODE_OPTIONS: process.env.NODE_OPTIONS,
  LANGSMITH_TRACING: 'false',
  OPENAI_AGENTS_DISABLE_TRACING: '1',
};

export function newTask({ chains = 1, length, mode, givenPlan }) {
  const id = randomUUID();
  return { id, links: firstLinks(id, chains), length, mode, givenPlan };
}

export async function withRig(work, answer) {
  const folder = mkdtempSync(join(tmpdir(), 'ynuo-bench-'));
  const { port } = await choosePorts({ port: 0, uiPort: 0 });
  const address = `127.0.0.1:${port}`;
  const model = await startModel(answer);
  const server = spawnDevServer(await findTemporalCli(), { port, databaseFile: join(folder, 'temporal.db') });
  const children = [server];
  let postgres;
  const cleanUp = () => {
    for (const child of children) child.kill('SIGKILL');
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  };

  /** Starts a contender's process. Those of one name share a task queue and a data folder. */
  async function spawn(name, { effect = 'read', ...own } = {}) {
    if (name === 'dbos') postgres ??= await startPostgres();
    const databaseUrl = name === 'dbos' ? postgres.url : undefined;
    const home = join(folder, name);
    mkdirSync(home, { recursive: true });
    const options = JSON.stringify({
      name,
      address,
      taskQueue: name,
      home,
      modelUrl: model.url,
      effect,
      databaseUrl,
      ...own,
    });
    // Standard output belongs to the table.
    const stdio = ['ignore', 2, 2, 'ipc'];
    const child = fork(new URL('host.mjs', import.meta.url), [options], { env: environment, stdio });
    children.push(child);
    const exited = once(child, 'exit');
    const reply = async () => {
      const [{ value, error }] = await Promise.race([
        once(child, 'message', { signal: AbortSignal.timeout(patience) }),
        exited.then(([code, signal]) => [{ error: `its process ended with ${signal ?? code}` }]),
      ]);
      if (error) throw new Error(`${name}: ${error}`);
      return value;
    };
    const ask = (method, argument) => {
      child.send({ method, argument });
      return reply();
    };
    await reply();
    return {
      name,
      home,
      databaseUrl,
      ask,
      pid: child.pid,
      kill: () => child.kill('SIGKILL') && exited,
      /** Runs `atOnce` tasks of this shape to their ends, and checks them. */
      async run(shape) {
        const tasks = Array.from({ length: shape.atOnce ?? 1 }, () => newTask(shape));
        model.begin(name, shape);
        await ask('setTool', shape);
        const { answers, calls, ...figures } = await ask('run', tasks);
        return { id: tasks[0].id, ...figures, ...model.usage(), ...verify(name, tasks, { answers, calls }) };
      },
    };
  }

  /** Contenders by name, each warmed up by one short task of the shape. */
  async function warm(names, { givenPlan, ...options } = {}) {
    const contenders = {};
    for (const name of names) {
      contenders[name] = await spawn(name, options);
      await contenders[name].run({ length: 8, givenPlan });
    }
    return contenders;
  }

  process.on('exit', cleanUp);
  try {
    await waitUntilListening(server, port);
    return await work({ address, folder, model, spawn, warm });
  } finally {
    process.off('exit', cleanUp);
    cleanUp();
    await model.close();
    await postgres?.stop();
  }
}
