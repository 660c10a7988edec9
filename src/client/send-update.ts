// Temporal keeps an update that its sender has given up on. So each says until when it may be accepted, and the client
// gives up only well after that.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Client,
  type WorkflowExecutionDescription,
  WorkflowUpdateFailedError,
  type WorkflowUpdateHandle,
} from '@temporalio/client';
import { argumentsOf } from '../core/command-fields.js';
import { hasCode } from '../core/errors.js';
import { failedPrecondition, grpcCodeOf, retryWhileOverloaded } from './outages.js';
import { stalledError, watchForStall } from './stalls.js';
import { requirePoller, unwrapFailure, watchWorkers } from './workers.js';

type Run = Pick<WorkflowExecutionDescription, 'workflowId' | 'taskQueue'>;
type Accepted = WorkflowUpdateHandle<unknown>;

const timeToAccept = 4_000;
/** Longer than `timeToAccept` and the workflow task that records the acceptance together. */
const timeToGiveUp = 10_000;

export async function sendUpdate(client: Client, run: Run, name: string, argument: object): Promise<void> {
  await requirePoller(client, run.taskQueue);
  try {
    const args = argumentsOf(name, argument, { notAfter: Date.now() + timeToAccept });
    const accepted = await acceptOrGiveUp(client, run, () => startUpdate(client, run, name, args));
    await retryWhileOverloaded(accepted.result);
  } catch (error) {
    if (!(error instanceof WorkflowUpdateFailedError) || !hasCode(unwrapFailure(error), 'expired')) throw error;
    // A worker lives, though it is slow or its clock is ahead.
    await sendForGood(client, run, name, argument);
  }
}

/** This update never expires, so it is never given up on, even while the task's workflow tasks fail. */
async function sendForGood(client: Client, run: Run, name: string, argument: object): Promise<unknown> {
  for (const updateId = randomUUID(); ; await sleep(1_000)) {
    try {
      const accepted = await startUpdate(client, run, name, argumentsOf(name, argument), updateId);
      return await retryWhileOverloaded(accepted.result);
    } catch (error) {
      if (grpcCodeOf(error) !== failedPrecondition) throw error;
    }
  }
}

/** Resolves once a worker has accepted or refused it. Its ID makes a repeat count once. */
function startUpdate(
  client: Client,
  { workflowId }: Run,
  name: string,
  args: unknown[],
  updateId: string = randomUUID(),
): Promise<Accepted> {
  const options = { args: args as [unknown], updateId, waitForStage: 'ACCEPTED' } as const;
  return retryWhileOverloaded(() => client.workflow.getHandle(workflowId).startUpdate(name, options));
}

async function acceptOrGiveUp(client: Client, run: Run, start: () => Promise<Accepted>): Promise<Accepted> {
  const finished = new AbortController();
  const { signal } = finished;
  const sentAt = Date.now();
  const giveUp = async (error: unknown): Promise<never> => {
    await sleep(Math.max(sentAt + timeToGiveUp - Date.now(), 0), undefined, { signal });
    throw error;
  };
  try {
    return await Promise.race([
      client.withAbortSignal(signal, start).catch((error) => {
        if (grpcCodeOf(error) !== failedPrecondition) throw error;
        return giveUp(stalledError(run.workflowId));
      }),
      Promise.race([
        watchWorkers(client, run.taskQueue, timeToGiveUp, signal),
        watchForStall(client, run.workflowId, signal),
      ]).catch(giveUp),
    ]);
  } finally {
    finished.abort();
  }
}
