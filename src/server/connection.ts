// Connects to Temporal, and checks or prepares the namespace.

import { setTimeout as sleep } from 'node:timers/promises';
import {
  Connection,
  type ConnectionOptions,
  defaultGrpcRetryOptions,
  isGrpcServiceError,
  makeGrpcRetryInterceptor,
} from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { messageOf, YnuoError } from '../core/errors.js';
import { searchAttributes } from '../core/names.js';
import type { ConnectionSettings } from './settings.js';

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

const grpc = { notFound: 5, alreadyExists: 6, permissionDenied: 7, unauthenticated: 16 };
const keywordType = 2;
const answerTimeout = 6_000;
const settleTimeout = 30_000;
const retention = msToTs('30 days');

const remedies = {
  plain:
    'Check that it runs and that TEMPORAL_ADDRESS is its host:port. In development, unset that to use the embedded server.',
  tls: 'Check that it runs with TLS at TEMPORAL_ADDRESS, and the certificates and server name in the TEMPORAL_TLS variables.',
};

/** Without gRPC's empty note, and with only the reason of an OpenSSL error. */
function readable(cause: string): string {
  return cause.replace(/\.? *Resolution note: *$/, '').replace(/\w+:error:\w+:SSL routines:\w*:([^:]+):.*/s, '$1');
}

function codeOf(error: unknown): number | undefined {
  return isGrpcServiceError(error) ? error.code : undefined;
}

function explain(error: unknown, { address, tls }: ConnectionSettings, namespace: string): YnuoError {
  const cause = isGrpcServiceError(error) ? error.details : messageOf(error);
  switch (codeOf(error)) {
    case grpc.notFound:
      return new YnuoError(
        'unknown_namespace',
        `Temporal at ${address} has no namespace "${namespace}". Check TEMPORAL_NAMESPACE, or create it with: temporal operator namespace create --namespace ${namespace} --retention 30d`,
      );
    case grpc.permissionDenied:
    case grpc.unauthenticated:
      return new YnuoError(
        'server_auth',
        `Temporal at ${address} refuses access to the namespace "${namespace}" (${cause}). Check TEMPORAL_API_KEY, TEMPORAL_NAMESPACE and the TEMPORAL_TLS variables.`,
      );
    default:
      return new YnuoError(
        'server_unreachable',
        `Cannot reach Temporal at ${address} (${readable(cause)}). ${tls ? remedies.tls : remedies.plain}`,
      );
  }
}

/** One call without retries, so that a wrong setting is reported at once. */
export async function checkNamespace(settings: ConnectionSettings, namespace: string): Promise<void> {
  let connection: Connection | undefined;
  try {
    connection = Connection.lazy({ ...settings, interceptors: [] });
    const { workflowService } = connection;
    await connection.withDeadline(Date.now() + answerTimeout, () => workflowService.describeNamespace({ namespace }));
  } catch (error) {
    throw explain(error, settings, namespace);
  } finally {
    await connection?.close();
  }
}

async function setUp({ workflowService, operatorService }: Connection, namespace: string): Promise<void> {
  const { config } = await workflowService.describeNamespace({ namespace }).catch(async (error: unknown) => {
    if (codeOf(error) !== grpc.notFound) throw error;
    await workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod: retention });
    return { config: { workflowExecutionRetentionTtl: retention } };
  });
  if (Number(config?.workflowExecutionRetentionTtl?.seconds) < Number(retention.seconds)) {
    await workflowService.updateNamespace({ namespace, config: { workflowExecutionRetentionTtl: retention } });
  }
  const names = Object.values(searchAttributes).map(({ name }) => name);
  const { customAttributes } = await operatorService.listSearchAttributes({ namespace });
  const missing = names.filter((name) => !(name in customAttributes)).map((name) => [name, keywordType]);
  if (missing.length > 0)
    await operatorService.addSearchAttributes({ namespace, searchAttributes: Object.fromEntries(missing) });
}

/** The server's caches learn of a new namespace a moment later, and another command may be making it too. */
async function setUpWithRetries(connection: Connection, namespace: string): Promise<void> {
  const giveUpAt = Date.now() + settleTimeout;
  for (;;) {
    try {
      return await setUp(connection, namespace);
    } catch (error) {
      const isTransient = codeOf(error) === grpc.notFound || codeOf(error) === grpc.alreadyExists;
      if (!isTransient || Date.now() >= giveUpAt) throw error;
    }
    await sleep(200);
  }
}

/** Gives the embedded server's namespace Ynuo's search attributes, and more than one day's retention of ended tasks. */
export async function prepareNamespace(settings: ConnectionSettings, namespace: string): Promise<void> {
  const connection = openConnection(settings);
  try {
    await setUpWithRetries(connection, namespace);
  } catch (error) {
    throw new YnuoError(
      'server_failed',
      `The embedded server refuses the namespace "${namespace}": ${messageOf(error)}`,
    );
  } finally {
    await connection.close();
  }
}
