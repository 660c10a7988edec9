// Each task keeps its open requests in its memo, so listing them takes Temporal's visibility and no worker.

import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import { hasCode } from '../core/errors.js';
import { searchAttributes } from '../core/names.js';
import { waitsInMemo } from '../core/status.js';
import type { OpenWait, Wait } from '../core/task.js';
import { listRuns } from './list-runs.js';
import { grpcCodeOf, invalidArgument } from './outages.js';
import { principalOf } from './run-owner.js';
import { queryStatus } from './status.js';
import { isUnanswered } from './workers.js';

interface Filter {
  agent?: string;
  principal?: string;
  taskQueue?: string;
}

const isOpen = "ExecutionStatus = 'Running'";
/** A memo may have 160 KB, and one reply of the server 4 MB by default. */
const pageSize = 100;

export async function* listWaits(client: Client, filter: Filter): AsyncGenerator<OpenWait> {
  const fits = (key: keyof Filter, value: string | undefined): boolean =>
    filter[key] === undefined || filter[key] === value;
  for await (const run of openRuns(client)) {
    const {
      agent,
      controller,
      waitingFor = [],
    } = (run.memo ?? {}) as { agent?: string; controller?: string; waitingFor?: Wait[] };
    if (controller || waitingFor.length === 0 || !fits('agent', agent) || !fits('taskQueue', run.taskQueue)) continue;
    const principal = await principalOf(client, run);
    if (!fits('principal', principal)) continue;
    const waits = waitingFor.length < waitsInMemo ? waitingFor : await allWaits(client, run);
    for (const wait of waits)
      yield { ...wait, rootTaskId: run.workflowId, agent, principal, goal: run.memo?.goal as string | undefined };
  }
}

/** First those that the search attribute points to. Not every task has it, so the others follow. */
async function* openRuns(client: Client): AsyncGenerator<WorkflowExecutionInfo> {
  const seen = new Set<string>();
  for (const condition of [`${isOpen} AND ${searchAttributes.state.name} = 'waiting_input'`, isOpen]) {
    try {
      for await (const run of listRuns(client, condition, pageSize)) {
        if (seen.has(run.workflowId)) continue;
        seen.add(run.workflowId);
        yield run;
      }
    } catch (error) {
      if (condition === isOpen || grpcCodeOf(error) !== invalidArgument) throw error;
    }
  }
}

/** A full memo may have left some out. */
async function allWaits(client: Client, run: WorkflowExecutionInfo): Promise<Wait[]> {
  try {
    return (await queryStatus(client, run)).waitingFor;
  } catch (error) {
    if (!isUnanswered(error) && !hasCode(error, 'task_stalled')) throw error;
    const message = `Only the first ${waitsInMemo} requests of the task "${run.workflowId}" are listed, since no worker answered for it.`;
    process.emitWarning(message, { type: 'YnuoWarning', code: 'no_worker' });
    return run.memo?.waitingFor as Wait[];
  }
}
