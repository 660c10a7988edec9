import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { choosePorts } from '../../src/server/dev-server.js';
import { createProject } from '../cli/project.js';

export const config = fileURLToPath(new URL('ynuo.config.mjs', import.meta.url));

export const freePort = async () => (await choosePorts({ port: 0, uiPort: 0 })).port;

/** A user's folder whose `.env` holds the settings. */
export function projectWith(settings) {
  const project = createProject();
  const lines = Object.entries(settings).map(([name, value]) => `${name}=${value}\n`);
  project.write('.env', lines.join(''));
  return project;
}

/** Runs the real `ynuo worker` until it is ready. */
export async function startWorker(project, { taskQueue = `test-${randomUUID()}`, file = config } = {}) {
  const worker = project.start('worker', '--config', file, '--task-queue', taskQueue);
  let log = '';
  worker.child.stderr.on('data', (text) => {
    log += text;
  });
  await Promise.race([worker.says(/Ready/), worker.ended.then(({ stderr }) => Promise.reject(new Error(stderr)))]);
  const lines = () =>
    log
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  return { ...worker, taskQueue, lines, log: () => log };
}

export async function health(port) {
  const response = await fetch(`http://127.0.0.1:${port}/health`);
  return [response.status, (await response.json()).status];
}

/** A busy machine may miss one check's deadline. */
export const untilHealthy = (port) => expect.poll(() => health(port), { timeout: 60_000 }).toEqual([200, 'ok']);

/** The sum of the series of a Prometheus metric that have these labels. */
export async function metric(port, name, labels = {}) {
  const text = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  return text
    .split('\n')
    .filter((line) => line.startsWith(`${name}{`))
    .filter((line) => Object.entries(labels).every(([label, value]) => line.includes(`${label}="${value}"`)))
    .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}
