import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { chain, connect, eventually, historiesOf } from '../support/harness.js';
import { runCommand, startCommand } from '../support/manual.js';
import { startTemporal } from '../support/temporal-server.js';
import { spawnWorker } from '../support/worker-process.js';
import { pathsOf, startReceiver } from './otlp-receiver.js';

const config = fileURLToPath(new URL('ynuo.config.mjs', import.meta.url));
let server = null;
let receiver = null;
let env = {};
beforeAll(async () => {
  server = await startTemporal({ settings: ['limit.historyCount.suggestContinueAsNew=50'] });
  receiver = await startReceiver();
  // No batch leaves by its timer, so a span arrives only because Ynuo has had it flushed.
  env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url,
    OTEL_BSP_SCHEDULE_DELAY: '600000',
    TEMPORAL_ADDRESS: server.address,
  };
});
afterAll(async () => {
  receiver.close();
  await server.stop();
});

test('a task stays one trace through a SIGKILL in its sub-agent and continue-as-new, and no span comes twice', async () => {
  const { ynuo, temporal, home, taskQueue, address } = await connect({ address: server.address });
  const doomed = await spawnWorker({ config, home, taskQueue, address, env });
  const plan = chain(
    { id: 'order', agent: 'helper', instruction: 'Die', template: 'die' },
    ...Array.from({ length: 12 }, (_, n) => ({ id: `s${n}`, tool: 'echo', args: { n } })),
  );
  const task = await ynuo.start({ agent: 'boss', plan });
  await doomed.exited;
  const heir = startCommand(`npx ynuo worker --config "${config}" --task-queue ${taskQueue}`, home, {
    ...env,
    YNUO_HOME: home,
  });
  expect((await task.result()).status).toBe('done');
  await eventually(() => heir.output().includes('Ready.'));
  heir.child.kill('SIGTERM');
  await heir.ended;

  expect((await historiesOf(temporal, task.id)).length).toBeGreaterThan(1);
  expect(pathsOf(receiver.spans)).toEqual([
    'invoke_agent boss',
    ...Array(12).fill('invoke_agent boss > execute_tool echo'),
    'invoke_agent boss > invoke_agent helper',
    'invoke_agent boss > invoke_agent helper > execute_tool deadly',
    'invoke_agent boss > invoke_agent helper > execute_tool deadly > query',
    'invoke_agent boss > invoke_agent helper > task helper',
    'invoke_agent boss > task boss',
  ]);
  expect(receiver.traceOf(task.id)).toEqual(receiver.spans);
  expect(receiver.spans.find(({ name }) => name.endsWith('deadly')).attributes['ynuo.tool.attempt']).toBe(2);
});

test('ynuo run exports its spans before it exits', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'ynuo-tracing-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  await runCommand(`npx ynuo run --config "${config}" --agent boss --template once --id short`, folder, env);
  expect(pathsOf(receiver.traceOf('short'))).toEqual([
    'invoke_agent boss',
    'invoke_agent boss > execute_tool echo',
    'invoke_agent boss > task boss',
  ]);
});
