// Records the histories of scenarios that have none for this version of the package.
import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { expect, onTestFinished, test } from 'vitest';
import { historiesOf, serve } from '../support/harness.js';
import { startTemporal } from '../support/temporal-server.js';
import { isRecorded, record } from './recordings.js';
import { scenarios } from './scenarios.js';

const { version } = createRequire(import.meta.url)('../../package.json');

// These name the machine that recorded them, and replay reads neither.
const anonymous = (key, value) => (['identity', 'stackTrace', 'workerIdentity'].includes(key) ? undefined : value);

for (const [name, { agent, request, steer, longAt }] of Object.entries(scenarios)) {
  const file = `histories/${version}-${name}.json`;
  test.skipIf(isRecorded(file))(name, async () => {
    const server = await startTemporal({
      settings: longAt ? [`limit.historyCount.suggestContinueAsNew=${longAt}`] : [],
    });
    onTestFinished(server.stop);
    const serving = { address: server.address, workerOptions: { identity: 'worker' } };
    const { ynuo, temporal } = await serve(await agent(), serving);
    const task = await ynuo.start({ id: name, agent: 'a', ...request });
    await steer(task, temporal.workflow.getHandle(name), ynuo);

    // The server's list of workflows lags behind.
    await sleep(1_000);
    const ids = new Set();
    for await (const { workflowId } of temporal.workflow.list()) ids.add(workflowId);
    const runs = [];
    for (const workflowId of ids) {
      for (const history of await historiesOf(temporal, workflowId))
        runs.push({ workflowId, history: JSON.parse(historyToJSON(history), anonymous) });
    }
    expect(runs.filter(({ workflowId }) => workflowId === name).length > 1).toBe(longAt !== undefined);
    record(file, JSON.stringify(runs));
  });
}
