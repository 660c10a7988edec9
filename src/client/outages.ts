import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, isGrpcServiceError, type WorkflowExecutionDescription } from '@temporalio/client';
import type { Reason } from '../core/errors.js';
import { readFailureMessage, readPayload } from '../platform/read-payload.js';

// The statuses of gRPC.
const deadlineExceeded = 4;
const resourceExhausted = 8;
const unavailable = 14;
/** Also that of a query with a search attribute that the namespace lacks. */
export const invalidArgument = 3;
export const notFound = 5;
export const permissionDenied = 7;
export const unimplemented = 12;
export const failedPrecondition = 9;

export function grpcCodeOf(error: unknown): number | undefined {
  const cause = error instanceof Error && !isGrpcServiceError(error) ? error.cause : error;
  return isGrpcServiceError(cause) ? cause.code : undefined;
}

/** Makes the request again for as long as the server is down. */
export async function retryWhileServerDown<T>(request: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  for (;;) {
    signal?.throwIfAborted();
    try {
      return await request();
    } catch (error) {
      signal?.throwIfAborted();
      if (grpcCodeOf(error) !== unavailable) throw error;
      await sleep(1_000);
    }
  }
}

export function isOverload(error: unknown): boolean {
  const code = grpcCodeOf(error);
  return code === deadlineExceeded || code === resourceExhausted;
}

/** Makes the request again for as long as the server sheds it, or gives up waiting for a worker. */
export async function retryWhileOverloaded<T>(request: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await request();
    } catch (error) {
      if (!isOverload(error)) throw error;
      await sleep(Math.random() * 1_000);
    }
  }
}

const activityScheduled = 1;

/**
 * Why the task waits for the store, which the store itself can't say. An activity that can be retried has failed with the
 * cause, and one that holds a result has it in its heartbeats.
 */
export async function findStoreOutage(
  client: Client,
  { raw, workflowId }: WorkflowExecutionDescription,
): Promise<Reason | undefined> {
  const { namespace } = client.options;
  for (const { state, activityId, lastFailure, heartbeatDetails } of raw.pendingActivities ?? []) {
    const context = { type: 'activity', namespace, workflowId, activityId: activityId ?? '', isLocal: false } as const;
    const code = lastFailure?.applicationFailureInfo?.type;
    if (state === activityScheduled && (code === 'store_unwritable' || code === 'store_unreachable'))
      return { code, message: (await readFailureMessage(client, lastFailure, context)) ?? '' };
    const [payload] = (state !== activityScheduled && heartbeatDetails?.payloads) || [];
    const details = payload && (await readPayload<{ outage?: Reason } | undefined>(client, payload, context));
    if (details?.outage) return details.outage;
  }
  return undefined;
}
