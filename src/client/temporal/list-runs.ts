// Temporal's lists of runs. The server narrows a list where it can, and the caller checks each run that is left.
import { Client, type WorkflowExecutionInfo, WorkflowNotFoundError } from '@temporalio/client';
import {
  defaultPayloadConverter,
  type Payload,
  type PayloadCodec,
  type SerializationContext,
} from '@temporalio/common';
import { searchAttributes, taskWorkflowType } from '../../core/names.js';
import { readPayload } from '../../platform/read-payload.js';
import { grpcCodeOf, invalidArgument, notFound } from './outages.js';

export type Run = Omit<WorkflowExecutionInfo, 'raw'>;
export type RunId = Pick<Run, 'workflowId' | 'runId'>;

export const isRunning = "ExecutionStatus = 'Running'";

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
  conditions: string[],
  // A memo may have 160 KB, and one reply of the server 4 MB by default.
  { pageSize = 100, type = taskWorkflowType } = {},
): AsyncIterable<WorkflowExecutionInfo> {
  const query = [`WorkflowType = '${type}'`, ...conditions].join(' AND ');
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

/** A query has no parameters, and what an escape means is up to the server's database. Other values stay out of it. */
const plainValue = /^[\p{L}\p{N}_@.:+/|=# -]{1,120}$/u;

/** The condition that a field has one of the values, or none where one of them can't be written into a query. */
export function isOneOf(field: string, values: (string | undefined)[]): string[] {
  if (!values.every((value) => value !== undefined && plainValue.test(value))) return [];
  return [`${field} IN (${values.map((value) => `'${value}'`).join(', ')})`];
}

/** As `listRuns`, with a further condition on search attributes, which is left out where the namespace lacks them. */
export async function* listNarrowed(
  client: Client,
  conditions: string[],
  byAttributes: string,
): AsyncGenerator<WorkflowExecutionInfo> {
  let isAccepted = false;
  try {
    for await (const run of listRuns(client, [...conditions, `(${byAttributes})`])) {
      isAccepted = true;
      yield run;
    }
  } catch (error) {
    if (isAccepted || grpcCodeOf(error) !== invalidArgument) throw error;
    yield* listRuns(client, conditions);
  }
}

/** The runs of tasks that meet the conditions, without those that the search attributes show to be somebody else's. */
export function candidateRuns(
  client: Client,
  conditions: string[],
  owner: { principal?: string; agent?: string },
): AsyncIterable<WorkflowExecutionInfo> {
  const { agent, principal } = searchAttributes;
  const matches = [...isOneOf(principal.name, [owner.principal]), ...isOneOf(agent.name, [owner.agent])];
  if (matches.length === 0) return listRuns(client, conditions);
  // A task lacks the attributes until it has begun, and for good if it began before they were registered.
  return listNarrowed(client, conditions, `(${matches.join(' AND ')}) OR ${agent.name} IS NULL`);
}
