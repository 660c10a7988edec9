import {
  Connection,
  type ConnectionOptions,
  defaultGrpcRetryOptions,
  makeGrpcRetryInterceptor,
} from '@temporalio/client';
import { messageOf } from '../core/errors.js';

type Interceptor = NonNullable<ConnectionOptions['interceptors']>[number];
type Call = ReturnType<Parameters<Interceptor>[1]>;

const cancelled = 1;

/** The SDK retries from a timer, where a connection that has been closed meanwhile would throw and end the process. */
const retryWhileOpen: Interceptor = (options, nextCall) => {
  let isRetry = false;
  return makeGrpcRetryInterceptor(defaultGrpcRetryOptions())(options, (next) => {
    try {
      return nextCall(next);
    } catch (error) {
      if (!isRetry) throw error;
      const start: Call['start'] = (metadata, listener) =>
        listener?.onReceiveStatus?.({ code: cancelled, details: messageOf(error), metadata });
      return { start, sendMessage() {}, halfClose() {} } as unknown as Call;
    } finally {
      isRetry = true;
    }
  });
};

/** It connects at its first call. */
export function openConnection(options: ConnectionOptions): Connection {
  return Connection.lazy({ ...options, interceptors: [retryWhileOpen] });
}
