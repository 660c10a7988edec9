import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { prebuiltBundlePath } from '../../dist/workers/temporal-options.js';
import { chain, connect, nextWait, statuses } from '../support/harness.js';
import { spawnWorker } from '../support/worker-process.js';
import { useRelease } from './first-release.js';
import teller from './teller.mjs';

const code = readFileSync(prebuiltBundlePath, 'utf8');
const unreplayable = code.replace(/`ynuo\.\$\{name\}`/g, (type) => `(name === 'callTool' ? 'other' : ${type})`);
const note = (id, args = {}) => ({ id, tool: 'note', args });
// So long that the history has only an outline of the step.
const letter = 'word '.repeat(500);
const pay = { id: 'pay', tool: 'pay', args: { letter, for: ['{{steps.first.n}}', '{{steps.second.n}}'] } };

describe.each(['0.1.0', '0.2.0'])('a terminated task of %s', (version) => {
  const release = useRelease(version, resolve('test/upgrades/teller.mjs'));

  test.for([
    ['by a query', code],
    ["from a history that can't be replayed", unreplayable],
  ])('is read and rerun %s', async ([, bundle], context) => {
    const { ynuo, temporal, address, taskQueue, home, startWorker } = await connect();
    const file = join(home, 'calls');
    vi.stubEnv('TELLER_FILE', file);
    const old = await spawnWorker({ ...(await release(context)), address, taskQueue, home });
    const plan = chain(note('first', { n: 1 }), { id: 'dropped', tool: 'pay' });
    const task = await ynuo.start({ agent: 'teller', plan });
    const { id } = await nextWait(task);
    await task.replan('Note more first.', { plan: chain(note('second', { n: 2 }), pay) });
    await nextWait(task, [id]);
    await old.kill('SIGTERM');
    await temporal.workflow.getHandle(task.id).terminate();

    const reader = await startWorker(teller, { workerOptions: { workflowBundle: { code: bundle } } });
    expect(statuses(await task.result())).toEqual({ first: 'completed', second: 'completed', pay: 'pending' });
    await reader.shutdown();
    await startWorker(teller);
    const rerun = await task.rerun({ from: 'pay' });
    await rerun.approve((await nextWait(rerun)).id);
    await rerun.result();
    const calls = readFileSync(file, 'utf8').trim().split('\n');
    expect(calls.map((line) => JSON.parse(line).args)).toEqual([{ n: 1 }, { n: 2 }, { letter, for: [1, 2] }]);
  });
});
