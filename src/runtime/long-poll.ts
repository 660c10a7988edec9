// A follower waits for news most of the time, and must not keep a tool from a worker's slot meanwhile. So its activity
// is completed asynchronously, from outside the slots.
import { setTimeout as sleep } from 'node:timers/promises';
import { CompleteAsyncError, Context } from '@temporalio/activity';
import { defaultLiveness, heartbeatInterval } from '../core/liveness.js';
import type { Runtime } from './task-context.js';

const timeInSlot = 25;
const checkInterval = 250;

/** `poll` must return soon after its signal fires, which it does after `waitFor` milliseconds or at a shutdown. */
export async function longPoll<Result>(
  runtime: Runtime,
  waitFor: number,
  poll: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const { client, info } = Context.current();
  const over = new AbortController();
  const polling = poll(over.signal);
  const early = await Promise.race([polling.then((result) => ({ result })), sleep(timeInSlot)]);
  if (early) return early.result;

  const until = Date.now() + waitFor;
  const checksBetweenHeartbeats = Math.ceil(
    heartbeatInterval(info.heartbeatTimeoutMs ?? defaultLiveness) / checkInterval,
  );
  let checks = 0;
  const timer = setInterval(() => {
    if (Date.now() >= until || runtime.isDraining?.()) over.abort();
    else if (++checks % checksBetweenHeartbeats === 0)
      client.activity.heartbeat(info.taskToken).catch(() => over.abort());
  }, checkInterval).unref();
  void polling
    .then((result) => client.activity.complete(info.taskToken, result))
    // Its heartbeats stop, so Temporal starts it again.
    .catch(() => {})
    .finally(() => clearInterval(timer));
  throw new CompleteAsyncError();
}
