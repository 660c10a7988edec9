import { execFile, spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { createClient } from 'ynuo/client';
import { chain, connect, nextWait, temporalAddress } from '../support/harness.js';
import { findProgram } from '../support/programs.js';
import { freePort, projectWith, startWorker } from './support.js';

const [prometheus, promtool] = ['prometheus', 'promtool'].map(findProgram);
const file = resolve('test/workers/alerts.config.mjs');
const call = (tool, args = {}) => ({ id: tool, tool, args });

/** A Prometheus with the shipped rules, which fire at once here. `promtool` checks when they really do. */
async function startPrometheus(project, ports) {
  const { groups } = parse(readFileSync('prometheus/alerts.yml', 'utf8'));
  for (const rule of groups[0].rules) delete rule.for;
  project.write('prometheus.yml', {
    global: { scrape_interval: '500ms', scrape_timeout: '500ms', evaluation_interval: '500ms' },
    rule_files: [project.write('rules.yml', { groups })],
    scrape_configs: [{ job_name: 'ynuo', static_configs: [{ targets: ports.map((port) => `127.0.0.1:${port}`) }] }],
  });
  const address = `127.0.0.1:${await freePort()}`;
  const child = spawn(
    prometheus,
    ['--config.file=prometheus.yml', `--web.listen-address=${address}`, '--storage.tsdb.path=tsdb'],
    {
      cwd: project.folder,
      stdio: 'ignore',
    },
  );
  onTestFinished(() => void child.kill('SIGKILL'));
  /** Each series of the result, under the values of these labels. */
  return async (query, ...labels) => {
    const response = await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`);
    const { result } = (await response.json()).data;
    const nameOf = (metric) => labels.flatMap((label) => metric[label] ?? []).join(' ');
    return Object.fromEntries(result.map(({ metric, value }) => [nameOf(metric), Number(value[1])]));
  };
}

describe.skipIf(!prometheus || !promtool)('the shipped alerts', () => {
  test('fire after their delays, and not for a passing trouble', async () => {
    const { stdout } = await promisify(execFile)(promtool, ['test', 'rules', 'test/workers/alerts.timing.yml']);
    expect(stdout).toContain('SUCCESS');
  });

  test('fire once for two workers, and clear when the trouble ends', async () => {
    const { temporal, home } = await connect();
    const address = temporalAddress();
    const ports = [await freePort(), await freePort()];
    const projects = ports.map((port) =>
      projectWith({ TEMPORAL_ADDRESS: address, YNUO_HOME: home, YNUO_METRICS_ADDRESS: port }),
    );
    for (const { remove } of projects) onTestFinished(remove);
    const ask = await startPrometheus(projects[0], ports);
    const until = (query, ...labels) => expect.poll(() => ask(query, ...labels), { timeout: 90_000, interval: 250 });
    const firing = () => until('ALERTS{alertstate="firing"}', 'alertname', 'tool', 'cap');
    const { taskQueue } = await startWorker(projects[0], { file });
    // It serves no task, so whatever it reports is from the store.
    await startWorker(projects[1], { file });
    const ynuo = await createClient({ address, taskQueue, home });
    onTestFinished(() => ynuo.close());
    await until('count(ynuo_failed_undos{tool="book"} == 0)').toEqual({ '': 2 });
    expect(await ask('count(ynuo_unknown_outcomes{tool="fax"} == 0)')).toEqual({ '': 2 });

    const start = (...steps) => ynuo.start({ plan: chain(...steps) });
    const halt = await ynuo.halt({ tool: 'ship', reason: 'A private reason' });
    const held = await start(call('ship'));
    const unknown = await start(call('fax'));
    const paying = await start(call('pay', { payer: 'a private payer', cents: 95 }), call('sign'));
    const terminated = await start(call('sign'));
    const { effects } = await (await start(call('book'), call('refuse'))).result();
    const [doubt] = await Promise.all([unknown, paying, terminated].map((task) => nextWait(task)));
    await firing().toEqual({
      'YnuoUnknownOutcome fax': 1,
      'YnuoUndoFailed book': 1,
      'YnuoCapNearlyUsed daily': 1,
      YnuoHalted: 1,
    });
    await until('min by (state) (ynuo_open_tasks) > 0', 'state').toEqual({ waiting_input: 3, executing: 1 });
    await until('count by (kind) (ynuo_oldest_wait_seconds > 0)', 'kind').toEqual({
      approval: 2,
      unknown_outcome: 2,
      halted: 2,
    });
    expect(await ask('sum(increase(ynuo_unknown_outcomes[5m])) > bool 0')).toEqual({ '': 1 });
    expect(await (await fetch(`http://127.0.0.1:${ports[0]}/metrics`)).text()).not.toContain('private');

    await ynuo.lift(halt.id);
    await unknown.resolve(doubt.id, { outcome: 'happened', output: null });
    await paying.abort();
    await temporal.workflow.getHandle(terminated.id).terminate();
    await ynuo.settle(effects[0].requestId, { outcome: 'happened' });
    await Promise.all([held, unknown, paying].map((task) => task.result()));
    await firing().toEqual({});
    const gauges = 'ynuo_(open_tasks|oldest_wait_seconds|unknown_writes|failed_undos|cap_use_ratio|halts)';
    await until(`max({__name__=~"${gauges}"})`).toEqual({ '': 0 });
  });
});
