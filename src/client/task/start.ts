import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { hasCode, YnuoError } from '../../core/errors.js';
import { maxIdLength, taskWorkflowType } from '../../core/names.js';
import type { TaskRequest } from '../../core/task.js';
import { checkRequest } from '../../define/plans/check-request.js';
import { type StartPlace, startOptionsFor } from '../../define/plans/start-options.js';
import { addressOfTask } from '../../platform/digest.js';
import { activeTraceContext } from '../../platform/tracing.js';
import type { Records } from '../reads/records.js';
import { describeRun, findDescription, hasBegun, isOpen, isRepeat } from '../temporal/describe.js';
import { retryWhileServerDown } from '../temporal/outages.js';
import { isPolled } from '../temporal/workers.js';
import { checkAttachments, upload } from './attachments.js';

/** How long a client without the store waits for a worker to say whether an ID is free. */
const timeToBegin = 1_500;

export interface Started {
  id: string;
  /** Where no worker has judged the ID yet: throws `id_in_use` once it has turned out to be another request's. */
  confirm?(signal?: AbortSignal): Promise<void>;
}

export async function startTask(
  records: Records,
  { attachments, ...asked }: Omit<TaskRequest, 'attachments'> & { attachments?: unknown },
  place: Omit<StartPlace, 'id'> & { id?: string },
): Promise<Started> {
  const client = records.temporal;
  const random = randomUUID().replaceAll('-', '').slice(0, 16);
  const { id: wanted = `task-${random}`, taskQueue } = place;
  if (typeof wanted !== 'string' || wanted.trim() === '' || wanted.length > maxIdLength) {
    throw new YnuoError('invalid_request', `A task's "id" must be text of 1 to ${maxIdLength} characters.`);
  }
  // A dry run must leave the ID to the real task, and must not give an earlier dry run's result.
  const id = asked.dryRun ? [`dry-run-${random}`, place.id].filter(Boolean).join(':') : wanted;
  const files = checkAttachments(attachments);
  const trace = asked.trace ?? activeTraceContext();
  const options = startOptionsFor(checkRequest({ ...asked, trace, attachments: files.refs }), { ...place, id });
  const requestHash = options.memo?.requestHash;
  const used = id !== place.id ? null : await records.findUsedId(id, taskQueue);
  if (used) {
    // For a task of an earlier release, only Temporal has the hash.
    const run = used.requestHash ? undefined : await findDescription(client, id);
    if ((used.requestHash ?? run?.memo?.requestHash) !== requestHash) throw idInUse(id);
    return { id };
  }
  await upload(client, taskQueue, { address: addressOfTask(id), principal: asked.principal?.id }, files);
  const isNew = await client.workflow.start(taskWorkflowType, options).then(
    () => true,
    (error) => (error instanceof WorkflowExecutionAlreadyStartedError ? false : Promise.reject(error)),
  );
  if (id !== place.id) return { id };
  // Another type of workflow has it.
  if (!isNew && !(await describeRun(client, id))) throw idInUse(id);

  let isSettled = !isNew && (await compareWithRun(records, id, requestHash));
  const confirm = async (signal?: AbortSignal): Promise<void> => {
    isSettled ||= await retryWhileServerDown(() => compareWithRun(records, id, requestHash), signal);
  };
  try {
    const until =
      used === undefined && !isSettled && (await isPolled(client, taskQueue)) ? Date.now() + timeToBegin : 0;
    for (let delay = 20; !isSettled && Date.now() + delay < until; delay *= 2) {
      await sleep(delay);
      isSettled = await compareWithRun(records, id, requestHash);
    }
  } catch (error) {
    // The workflow has started, so any other trouble is left to the reads.
    if (hasCode(error, 'id_in_use')) throw error;
  }
  return { id, confirm };
}

/** Throws unless the ID's task has this request. Returns false while its run may still turn out to be a repeat. */
async function compareWithRun(records: Records, taskId: string, requestHash: unknown): Promise<boolean> {
  const { temporal, namespace } = records;
  const run = await describeRun(temporal, taskId);
  if (!run) return true;
  if (!isRepeat(run) && run.memo?.requestHash !== requestHash) throw idInUse(taskId);
  if (hasBegun(run)) return true;
  const used = isRepeat(run)
    ? await (await records.ofQueue(run.taskQueue))('findUsedId', { namespace, taskId })
    : await records.findUsedId(taskId, run.taskQueue);
  if (!used && !isRepeat(run)) return !isOpen(run);
  if (used?.requestHash !== requestHash) throw idInUse(taskId);
  return true;
}

function idInUse(id: string): YnuoError {
  return new YnuoError(
    'id_in_use',
    `The ID "${id}" belongs to a task with another request or principal. Choose another ID, or use task(id) for that task.`,
  );
}
