import { setTimeout as sleep } from 'node:timers/promises';
import { isGrpcServiceError } from '@temporalio/client';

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
