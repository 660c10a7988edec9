// Bare Temporal: a loop of activities, on the SDK version that Ynuo uses.
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';

const logger = new DefaultLogger('ERROR');

export const bundle = () =>
  bundleWorkflowCode({ workflowsPath: fileURLToPath(new URL('workflows.mjs', import.meta.url)), logger });

export async function open({ address, taskQueue, followLink }) {
  Runtime.install({ logger });
  const worker = await Worker.create({
    connection: await NativeConnection.connect({ address }),
    taskQueue,
    workflowBundle: await bundle(),
    activities: { followLink },
  });
  void worker.run();
  const { workflow } = new Client({ connection: await Connection.connect({ address }) });
  return {
    async start({ id, links: [link], length }) {
      await workflow.start('followChain', { workflowId: id, taskQueue, args: [link, length] });
    },
    result: (id) => workflow.getHandle(id).result(),
  };
}
