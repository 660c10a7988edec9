// No Docker engine is needed: the file is read by Compose itself, and its commands run as plain processes.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createClient } from 'ynuo/client';
import { choosePorts } from '../../../src/server/dev-server.js';
import { findTemporalCli } from '../../../src/server/find-cli.js';
import { eventually, temporalAddress } from '../../support/harness.js';
import { hasPostgres, password, query, usePostgres } from '../../support/postgres.js';
import { findProgram } from '../../support/programs.js';
import { emptyHome } from './support.js';

const run = promisify(execFile);
const compose = findProgram('docker-compose');
const postgres = usePostgres();
const dockerfile = readFileSync('Dockerfile', 'utf8');

async function services() {
  const env = { PATH: process.env.PATH, HOME: emptyHome(), POSTGRES_PASSWORD: password };
  const { stdout, stderr } = await run(compose, ['--env-file', '/dev/null', 'config', '--format', 'json'], { env });
  expect(stderr).toBe('');
  return JSON.parse(stdout).services;
}

describe.skipIf(!compose)('docker-compose.yml', () => {
  test('pins its images, checks every server, keeps ports on loopback and lets workers scale', async () => {
    const all = await services();
    expect(Object.keys(all)).toEqual(expect.arrayContaining(['postgres', 'temporal', 'temporal-ui', 'worker']));
    for (const [name, { image, build, ports = [], healthcheck, restart, command }] of Object.entries(all)) {
      if (!build) expect(image, name).toMatch(/:\d+\.\d+\.\d+/);
      for (const port of ports) expect(port.host_ip, name).toBe('127.0.0.1');
      if (restart) expect(healthcheck?.test, name).toBeDefined();
      else await run('sh', ['-n', command[0].replace('/setup', 'docker')]);
    }
    expect(all.postgres.ports).toBeUndefined();
    expect([all.worker.ports, all.worker.container_name]).toEqual([undefined, undefined]);
  });

  test.skipIf(!hasPostgres)('sets up a namespace whose workers turn healthy, do a task and drain', async () => {
    const { worker, 'temporal-namespace': job } = await services();
    const [address, namespace] = [temporalAddress(), 'composed'];
    const here = { ...process.env, TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace };
    const env = { ...here, PATH: `${dirname(await findTemporalCli())}:${process.env.PATH}` };
    for (const _start of ['first', 'second']) await run('sh', [job.command[0].replace('/setup', 'docker')], { env });

    await query(postgres.urlOf('postgres'), 'create database ynuo');
    const { host } = new URL(postgres.urlOf('ynuo'));
    const YNUO_DATABASE_URL = worker.environment.YNUO_DATABASE_URL.replace('postgres:5432', host);
    const [program, ...args] = dockerfile.match(/(?<=^(ENTRYPOINT|CMD) ).+/gm).flatMap(JSON.parse);
    const [NODE_ENV] = dockerfile.match(/(?<=^ENV NODE_ENV=).+/m);
    const replicas = await Promise.all(
      Array.from({ length: worker.deploy.replicas }, async () => {
        const YNUO_HEALTH_ADDRESS = `127.0.0.1:${(await choosePorts({ port: 0, uiPort: 0 })).port}`;
        const env = {
          ...worker.environment,
          ...here,
          NODE_ENV,
          YNUO_DATABASE_URL,
          YNUO_HEALTH_ADDRESS,
          YNUO_HOME: emptyHome(),
        };
        const [, check, ...words] = worker.healthcheck.test;
        const isHealthy = () =>
          run(check, words, { env }).then(
            () => true,
            () => false,
          );
        expect(await isHealthy()).toBe(false);
        const child = spawn(program, args, { env, stdio: ['ignore', 'ignore', 'pipe'] });
        onTestFinished(() => void child.kill('SIGKILL'));
        let log = '';
        child.stderr.on('data', (text) => {
          log += text;
        });
        await eventually(() => log.includes('Ready.') || child.exitCode !== null);
        expect(child.exitCode, log).toBeNull();
        await eventually(isHealthy);
        return child;
      }),
    );

    const client = await createClient({ address, namespace });
    onTestFinished(client.close);
    const task = await client.start({
      plan: { steps: [{ id: 'refund', tool: 'refund_order', args: { orderId: '1' } }] },
    });
    expect((await task.result()).status).toBe('done');
    expect(await query(postgres.urlOf('ynuo'), 'select state from ynuo_store.calls')).toEqual([{ state: 'done' }]);
    const search = [
      'workflow',
      'list',
      '--query',
      "YnuoAgent = 'support' AND YnuoPrincipal IS NULL AND YnuoState IS NOT NULL",
    ];
    await eventually(async () => (await run('temporal', search, { env })).stdout.includes(task.id));
    const exits = replicas.map((child) => child.kill('SIGTERM') && once(child, 'exit'));
    expect((await Promise.all(exits)).map(([status]) => status)).toEqual([0, 0]);
  });
});
