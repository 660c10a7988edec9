import { Client, type WorkflowExecutionInfo } from '@temporalio/client';
import {
  defaultPayloadConverter,
  type Payload,
  type PayloadCodec,
  type SerializationContext,
} from '@temporalio/common';
import { taskWorkflowType } from '../core/names.js';

/** Throws where the payload was written with another codec or key. */
export async function readPayload<T>(client: Client, payload: Payload, context?: SerializationContext): Promise<T> {
  const { payloadCodecs, payloadConverter } = client.options.loadedDataConverter;
  let payloads = [payload];
  for (const codec of payloadCodecs.toReversed()) payloads = await codec.decode(payloads, context);
  return payloadConverter.fromPayload(payloads[0] as Payload, context);
}

/** The runs of tasks. The SDK's own list ends at the first memo that it can't decode, so here it reads as empty. */
export function listRuns(client: Client, condition: string, pageSize?: number): AsyncIterable<WorkflowExecutionInfo> {
  const { namespace, interceptors, loadedDataConverter } = client.options;
  const decodeOne = async (payload: Payload, context?: SerializationContext): Promise<Payload> =>
    defaultPayloadConverter.toPayload(await readPayload(client, payload, context).catch(() => undefined));
  const codec: PayloadCodec = {
    encode: async (payloads) => payloads,
    decode: (payloads, context) => Promise.all(payloads.map((payload) => decodeOne(payload, context))),
  };
  const dataConverter = { payloadCodecs: [codec], externalStorage: loadedDataConverter.externalStorage };
  const tolerant = new Client({ connection: client.connection, namespace, interceptors, dataConverter });
  return tolerant.workflow.list({ query: `WorkflowType = '${taskWorkflowType}' AND ${condition}`, pageSize });
}
