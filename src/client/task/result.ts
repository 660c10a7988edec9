import { ApplicationFailure, WorkflowFailedError, WorkflowNotFoundError } from '@temporalio/client';
import { isObject } from '../../core/json.js';
import { bareResult, isUnsettled, type TaskResult } from '../../core/task.js';
import type { FoundTask, Reader, Records } from '../reads/records.js';
import { isOpen, stateOf } from '../temporal/describe.js';
import type { Task } from './task.js';

/** Waits for the task's end, whatever it is. Temporal tells of that with no worker, and doesn't bill it. */
export async function awaitResult(records: Records, task: FoundTask): Promise<TaskResult> {
  if (!task.run) return storedResult(records, task);
  const id = task.ref.taskId;
  for (;;) {
    try {
      return await records.temporal.workflow.getHandle(id).result();
    } catch (error) {
      if (!(error instanceof WorkflowFailedError || error instanceof WorkflowNotFoundError)) throw error;
      const attached = error.cause instanceof ApplicationFailure ? error.cause.details?.[0] : undefined;
      const result = isObject(attached) ? (attached as unknown as TaskResult) : undefined;
      if (result && result.reason?.code !== 'id_in_use') return result;
      const found = await records.find(id);
      const { run } = found;
      if (run && result) return result;
      // A reset terminates one run and starts another.
      if (run && (isOpen(run) || run.status.name === 'COMPLETED')) continue;
      if (run?.status.name === 'CANCELLED' && run.memo?.result) return run.memo.result as TaskResult;
      return storedResult(records, found, (error.cause as Error | undefined)?.message ?? error.message);
    }
  }
}

/** A result is fixed when its task ends. What is shown to people follows the ledger. */
export async function withLatestEffects(read: Reader, { ref }: FoundTask, result: TaskResult): Promise<TaskResult> {
  const effects = result.effects.some(isUnsettled) && (await read('readLatestEffects', ref));
  return effects ? { ...result, effects } : result;
}

/** For a task that Temporal no longer has, or whose workflow was stopped from outside and so left no result. */
async function storedResult(records: Records, found: FoundTask, cause?: string): Promise<TaskResult> {
  const { run, ref } = found;
  const known = await records
    .of(found)
    .then((read) => read('readResult', { ...ref, wasStopped: run !== undefined }))
    .catch(async (error) => {
      if (!run || !(await records.isUnreachable(error))) throw error;
    });
  if (known?.status) return known as TaskResult;
  const code = run?.status.name.toLowerCase() ?? 'terminated';
  const how = run ? `ended as ${code.replace('_', ' ')} (${cause})` : 'was stopped from outside';
  const caveat = known === undefined ? ' No worker was there to list its effects: see `ynuo audit`.' : '';
  const reason = { code, message: `The workflow ${how}, so nothing was rolled back.${caveat}` };
  const status = !run || stateOf(run) === 'aborted' ? 'aborted' : 'failed';
  return { ...bareResult(ref.taskId, { status, reason }), ...known };
}

/** The result with its output in place, however large that is. */
export async function withOutput(task: Pick<Task, 'read'>, result: TaskResult): Promise<TaskResult> {
  return result.outputRef === undefined ? result : { ...result, output: await task.read(result.outputRef) };
}
