import { afterAll, beforeAll, expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { chain, connect, eventually } from '../support/harness.js';
import { startTemporal } from '../support/temporal-server.js';
import { writeSpy } from '../support/tools.js';

let server = null;
beforeAll(async () => {
  server = await startTemporal();
});
afterAll(() => server.stop());

const deploymentName = 'shop';

test.each([
  ['a task', false],
  ['an earlier release, which left it pinned', true],
])('under pinned Worker Versioning, a resource that %s started outlives its version', async (_, isPinned) => {
  const { ynuo, temporal, taskQueue, startWorker } = await connect(server);
  const resource = { name: `printer-${taskQueue}`, limit: 1 };
  const workflowId = `ynuo-resource:${resource.name}`;
  const agent = defineAgent({ name: 'a', tools: [writeSpy('print', { resource })] });
  const print = async () => (await ynuo.start({ agent: 'a', plan: chain({ id: 'print', tool: 'print' }) })).result();
  const versionOf = async (id) =>
    (await temporal.workflow.getHandle(id).describe()).raw.workflowExecutionInfo.versioningInfo?.deploymentVersion
      ?.buildId;

  async function deploy(buildId) {
    const version = { deploymentName, buildId };
    const workerDeploymentOptions = { version, useWorkerVersioning: true, defaultVersioningBehavior: 'PINNED' };
    const worker = await startWorker(agent, { workerOptions: { workerDeploymentOptions } });
    const { workflowService: service, options } = temporal;
    const { namespace } = options;
    const request = { namespace, ...version, identity: 'test', ignoreMissingTaskQueues: true };
    await eventually(() => service.setWorkerDeploymentCurrentVersion(request).catch(() => false));
    for (const name of [taskQueue, 'ynuo-resources']) {
      await eventually(async () => {
        const { versioningInfo } = await service.describeTaskQueue({
          namespace,
          taskQueue: { name },
          taskQueueType: 1,
        });
        return versioningInfo?.currentDeploymentVersion?.buildId === buildId;
      });
    }
    return worker;
  }

  const [v1, v2] = [1, 2].map((n) => `${taskQueue}-${n}`);
  const old = await deploy(v1);
  if (isPinned) await temporal.workflow.start('ynuoResource', { workflowId, taskQueue: 'ynuo-resources' });
  else expect((await print()).status).toBe('done');
  await eventually(async () => (await versionOf(workflowId)) === v1);
  const { runId } = await temporal.workflow.getHandle(workflowId).describe();
  await deploy(v2);
  await old.shutdown();

  const { status, taskId } = await print();
  expect([status, await versionOf(taskId), await versionOf(workflowId)]).toEqual(['done', v2, v2]);
  expect((await temporal.workflow.getHandle(workflowId).describe()).runId).toBe(runId);
});
