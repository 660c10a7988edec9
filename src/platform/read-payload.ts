import type { Client } from '@temporalio/client';
import type { Payload, ProtoFailure, SerializationContext } from '@temporalio/common';

/** Throws where the payload was written with another codec or key. */
export async function readPayload<T>(client: Client, payload: Payload, context?: SerializationContext): Promise<T> {
  const { payloadCodecs, payloadConverter } = client.options.loadedDataConverter;
  let payloads = [payload];
  for (const codec of payloadCodecs.toReversed()) payloads = await codec.decode(payloads, context);
  return payloadConverter.fromPayload(payloads[0] as Payload, context);
}

/** Where the workers have a codec, a failure's message is in a payload. */
export async function readFailureMessage(
  client: Client,
  failure: ProtoFailure | null | undefined,
  context: SerializationContext,
): Promise<string | undefined> {
  const encoded = failure?.encodedAttributes;
  const decoded = encoded && (await readPayload<{ message?: string }>(client, encoded, context).catch(() => undefined));
  return decoded?.message ?? failure?.message ?? undefined;
}
