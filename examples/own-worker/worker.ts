// A Temporal worker of your own that also runs Ynuo's tasks. See docs/guides/temporal.md.
import { fileURLToPath } from 'node:url';
import { NativeConnection, Worker } from '@temporalio/worker';
import { createActivities } from 'ynuo/worker';
import support from '../backend/ynuo.config.js';
import * as activities from './activities.js';

const taskQueue = 'orders';
const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS });
const ynuoActivities = createActivities({ agents: [support], taskQueue });
try {
  const worker = await Worker.create({
    connection,
    taskQueue,
    workflowsPath: fileURLToPath(new URL('workflows.ts', import.meta.url)),
    activities: { ...activities, ...ynuoActivities },
    // To recover and abort quickly.
    stickyQueueScheduleToStartTimeout: '1s',
    maxHeartbeatThrottleInterval: '500ms',
  });
  await worker.run();
} finally {
  await ynuoActivities.close();
  await connection.close();
}
