import { Client, type WorkflowExecutionInfo, WorkflowNotFoundError } from '@temporalio/client';
import {
  defaultPayloadConverter,
  type Payload,
  type PayloadCodec,
  type SerializationContext,
} from '@temporalio/common';
import { taskWorkflowType } from '../core/names.js';
import { readPayload } from '../platform/read-payload.js';
import { grpcCodeOf, notFound } from './outages.js';

export type Run = Omit<WorkflowExecutionInfo, 'raw'>;
export type RunId = Pick<Run, 'workflowId' | 'runId'>;

/** The SDK's own client throws at a memo that it can't decode. This one reads it as empty. */
function tolerantOf(client: Client): Client {
  const { namespace, interceptors, loadedDataConverter } = client.options;
  const decodeOne = async (payload: Payload, context?: SerializationContext): Promise<Payload> =>
    defaultPayloadConverter.toPayload(await readPayload(client, payload, context).catch(() => undefined));
  const codec: PayloadCodec = {
    encode: async (payloads) => payloads,
    decode: (payloads, context) => Promise.all(payloads.map((payload) => decodeOne(payload, context))),
  };
  const dataConverter = { payloadCodecs: [codec], externalStorage: loadedDataConverter.externalStorage };
  return new Client({ connection: client.connection, namespace, interceptors, dataConverter });
}

/** The runs of tasks, or of another type of workflow. */
export function listRuns(
  client: Client,
  condition: string,
  pageSize?: number,
  type = taskWorkflowType,
): AsyncIterable<WorkflowExecutionInfo> {
  const query = [`WorkflowType = '${type}'`, condition].filter(Boolean).join(' AND ');
  return tolerantOf(client).workflow.list({ query, pageSize });
}

/** A run as it is now, which a list may lag behind. Without `runId`, the latest. */
export async function findRun(client: Client, workflowId: string, runId?: string): Promise<Run | undefined> {
  try {
    return await tolerantOf(client).workflow.getHandle(workflowId, runId).describe();
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

/** How a run began. Nothing where it is gone, or was written with another codec or key. */
export async function readStart(
  client: Client,
  { workflowId, runId }: RunId,
): Promise<{ args: unknown[]; isContinued: boolean; firstRunId: string } | undefined> {
  const { namespace } = client.options;
  const page = await client.workflowService
    .getWorkflowExecutionHistory({ namespace, execution: { workflowId, runId }, maximumPageSize: 1 })
    .catch((error) => {
      if (grpcCodeOf(error) !== notFound) throw error;
    });
  const started = page?.history?.events?.[0]?.workflowExecutionStartedEventAttributes;
  if (!started) return undefined;
  const context = { type: 'workflow', namespace, workflowId } as const;
  const decoding = (started.input?.payloads ?? []).map((payload) => readPayload(client, payload, context));
  const args = await Promise.all(decoding).catch(() => undefined);
  const firstRunId = started.firstExecutionRunId || runId;
  return args && { args, firstRunId, isContinued: Boolean(started.continuedExecutionRunId) };
}
