import { randomUUID } from 'node:crypto';
import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { YnuoError } from '../core/errors.js';
import { taskWorkflowType } from '../core/names.js';
import type { TaskRequest } from '../core/task.js';
import { checkRequest } from '../define/plans/check-request.js';
import { type StartPlace, startOptionsFor } from '../define/plans/start-options.js';
import { activeTraceContext } from '../platform/tracing/propagation.js';
import { addressOfTask } from '../platform/upload-address.js';
import { checkAttachments, upload } from './attachments.js';

/** Leaves room in Temporal's 1,000 bytes for the IDs of sub-agents' tasks, which begin with it. */
const maxIdLength = 200;

/** Returns the task's ID. */
export async function startTask(
  client: Client,
  { attachments, ...asked }: Omit<TaskRequest, 'attachments'> & { attachments?: unknown },
  place: Omit<StartPlace, 'id'> & { id?: string },
): Promise<string> {
  const { id = `task-${randomUUID().replaceAll('-', '').slice(0, 16)}`, taskQueue } = place;
  if (typeof id !== 'string' || id.trim() === '' || id.length > maxIdLength) {
    throw new YnuoError('invalid_request', `A task's "id" must be text of 1 to ${maxIdLength} characters.`);
  }
  const files = checkAttachments(attachments);
  const trace = asked.trace ?? activeTraceContext();
  const options = startOptionsFor(checkRequest({ ...asked, trace, attachments: files.refs }), { ...place, id });
  await upload(client, taskQueue, { address: addressOfTask(id), principal: asked.principal?.id }, files);
  try {
    await client.workflow.start(taskWorkflowType, options);
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    const { memo } = await client.workflow.getHandle(id).describe();
    if (memo?.requestHash !== options.memo?.requestHash) {
      throw new YnuoError(
        'id_in_use',
        `The ID "${id}" belongs to a task with another request or principal. Choose another ID, or use task(id) for that task.`,
      );
    }
  }
  return id;
}
