// Starts a bare worker from a prebuilt bundle, runs one step on it, and exits.
import { randomUUID } from 'node:crypto';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { linkTool } from '../support/links.mjs';

const [codePath, link] = process.argv.slice(2);
const taskQueue = 'one-step';
const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS });
const activities = { followLink: linkTool({}) };
const worker = await Worker.create({ connection, taskQueue, workflowBundle: { codePath }, activities });
const outcome = await worker.runUntil(async () => {
  const runningAt = Date.now();
  const options = { workflowId: randomUUID(), taskQueue, args: [link, 1] };
  return { runningAt, answer: await new Client({ connection }).workflow.execute('followChain', options) };
});
await connection.close();
console.log(JSON.stringify(outcome));
