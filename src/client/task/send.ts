import { randomUUID } from 'node:crypto';
import {
  type Client,
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
  type WorkflowHandle,
  type WorkflowStartOptions,
} from '@temporalio/client';
import type { SendRequest } from '../../core/conversation.js';
import { YnuoError } from '../../core/errors.js';
import { serveWorkflowType, workflowTaskTimeout } from '../../core/names.js';
import { checkRequest } from '../../define/plans/check-request.js';
import { fairnessKeyOf } from '../../define/plans/start-options.js';
import { addressOfSession, digest } from '../../platform/digest.js';
import { activeTraceContext } from '../../platform/tracing.js';
import { isUnanswered, memoAbout, requireWorker, unwrapFailure } from '../temporal/workers.js';
import { checkAttachments, upload } from './attachments.js';

/** A message may wait for the session's earlier task to finish its rollback. */
const timeToRoute = 600_000;
const timeToConfirm = 120_000;

/** Returns the ID of the task that took the message. */
export async function sendMessage(
  client: Client,
  taskQueue: string,
  { id = randomUUID(), text, attachments, ...rest }: Omit<SendRequest, 'attachments'> & { attachments?: unknown },
): Promise<string> {
  const files = checkAttachments(attachments);
  const trace = rest.trace ?? activeTraceContext();
  const { goal: _, ...options } = checkRequest({ ...rest, trace, goal: text, attachments: files.refs });
  const principal = rest.principal?.id;
  await upload(client, taskQueue, { address: addressOfSession(principal, rest.session, id), principal }, files);
  const input = { ...options, session: rest.session, text, id };
  // Temporal runs one workflow of an ID at a time, which puts the messages of a session in one order.
  const workflowId = `ynuo-send:${digest(taskQueue, principal, rest.session)}`;
  const route = (isInDoubt: boolean) => routeMessage(client, taskQueue, workflowId, input, isInDoubt);
  const taskId = await route(false);
  if (taskId) return taskId;
  // A worker may have taken it, so it can no longer be refused. Its ID makes a repeat count once.
  return (await route(true).catch((cause) => {
    if (cause instanceof YnuoError) throw cause;
    throw new YnuoError(
      'message_unconfirmed',
      `A worker began to take the message and has not confirmed it, so it may have arrived. Send it again with the id ${JSON.stringify(id)}, which counts once.`,
      { cause },
    );
  })) as string;
}

/** Throws `no_worker` only where no worker has begun to take the message, nor can. Where one may have, it gives nothing. */
async function routeMessage(
  client: Client,
  taskQueue: string,
  workflowId: string,
  input: SendRequest,
  isInDoubt: boolean,
): Promise<string | undefined> {
  const watched = <T>(request: () => Promise<T>): Promise<T> =>
    isInDoubt
      ? client.withAbortSignal(AbortSignal.timeout(timeToConfirm), request)
      : requireWorker(client, taskQueue, timeToRoute, request);
  const options = {
    workflowId,
    workflowTaskTimeout,
    taskQueue,
    args: ['routeMessage', input],
    memo: memoAbout(input),
    priority: { fairnessKey: fairnessKeyOf(input.principal) },
    workflowExecutionTimeout: timeToRoute + timeToConfirm,
  } satisfies WorkflowStartOptions;
  for (;;) {
    const started = await client.workflow.start(serveWorkflowType, options).catch((error) => {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    });
    // By its run, since the workflow's ID passes on to the session's next message.
    const run = client.workflow.getHandle(workflowId, started?.firstExecutionRunId);
    if (!started) {
      await watched(() => run.result().catch((error) => error instanceof WorkflowFailedError || Promise.reject(error)));
      continue;
    }
    try {
      return (await watched(() => run.result())).taskId;
    } catch (error) {
      const failure = error instanceof WorkflowFailedError ? unwrapFailure(error) : error;
      if (failure instanceof YnuoError && !isUnanswered(failure)) throw failure;
      if (isInDoubt || (await withdraw(run))) throw failure;
      return undefined;
    }
  }
}

/** Returns whether the message has certainly not been taken. Only the workflow's one activity takes it. */
async function withdraw(run: WorkflowHandle): Promise<boolean> {
  await run.terminate('No worker took the message.').catch(() => {});
  const events = (await run.fetchHistory().catch(() => undefined))?.events ?? [];
  const isTerminated = events.some((event) => event.workflowExecutionTerminatedEventAttributes);
  return isTerminated && !events.some((event) => event.activityTaskScheduledEventAttributes);
}
