import { randomUUID } from 'node:crypto';
import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import type { SendRequest, SessionKey, SessionMessage } from '../core/conversation.js';
import * as is from '../core/fields.js';
import { isObject } from '../core/json.js';
import { checkRequest } from '../define/plans/check-request.js';
import { digest } from '../platform/digest.js';
import { activeTraceContext } from '../platform/tracing/propagation.js';
import { addressOfSession } from '../platform/upload-address.js';
import { checkAttachments, upload } from './attachments.js';
import { isUnanswered, readViaWorker, requireWorker } from './workers.js';

const principalRule = is.rule(
  'an object such as { id: "ann" }',
  (value) => isObject(value) && is.filledText.test(value.id),
);

export const sessionFields: is.Fields = {
  agent: is.either(is.filledText, is.object),
  session: is.required(is.filledText),
  principal: principalRule,
  taskQueue: is.filledText,
};

/** The values of a task's own options are checked with its request. */
export const sendFields: is.Fields = {
  ...sessionFields,
  text: is.required(is.filledText),
  id: is.rule('a text of 1 to 1,000 characters', (value) => is.filledText.test(value) && String(value).length <= 1_000),
  context: is.anything,
  mode: is.anything,
  limits: is.anything,
  approvePlan: is.anything,
  untrusted: is.anything,
  attachments: is.anything,
  trace: is.anything,
};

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
  for (;;) {
    const other = client.workflow.getHandle(workflowId);
    try {
      return (await readViaWorker(client, taskQueue, 'routeMessage', input, undefined, workflowId)).taskId;
    } catch (error) {
      // The caller is told that it failed, so it must not arrive once a worker is back.
      if (isUnanswered(error)) await other.terminate('No worker took the message.').catch(() => {});
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    }
    await requireWorker(client, taskQueue, 600_000, () => other.result().catch(() => {}));
  }
}

export async function listMessages(client: Client, taskQueue: string, session: SessionKey): Promise<SessionMessage[]> {
  const all: SessionMessage[] = [];
  for (let after: number | undefined = 0; after !== undefined; ) {
    const page: { messages: SessionMessage[]; next?: number } = await readViaWorker(client, taskQueue, 'readMessages', {
      ...session,
      after,
    });
    all.push(...page.messages);
    after = page.next;
  }
  return all;
}
