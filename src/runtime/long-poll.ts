// A follower waits for news most of the time, and must not keep a tool from a worker's slot meanwhile. So its activity
// is completed asynchronously, from outside the slots.
import { setTimeout as sleep } from 'node:timers/promises';
import { CompleteAsyncError, Context } from '@temporalio/activity';
import type { Runtime } from './task-context.js';

const timeInSlot = 25;
const checkInterval = 250;

/** `poll` must return soon after its signal fires, which it does at a shutdown. */
export async function longPoll<Result>(
  runtime: Runtime,
  poll: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const { client, info } = Context.current();
  const over = new AbortController();
  const polling = poll(over.signal);
  const early = await Promise.race([polling.then((result) => ({ result })), sleep(timeInSlot)]);
  if (early) return early.result;

  const timer = setInterval(() => runtime.isDraining?.() && over.abort(), checkInterval).unref();
  void polling
    .then((result) => client.activity.complete(info.taskToken, result))
    // Its follower reads again.
    .catch(() => {})
    .finally(() => clearInterval(timer));
  throw new CompleteAsyncError();
}
