// The store says which tasks ask. Each one's memo has its open requests, and shows that it is still open.
import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import { holdsCalls, waitsInMemo } from '../../core/machine/status.js';
import { searchAttributes } from '../../core/names.js';
import type { OpenWait, Wait } from '../../core/task.js';
import { foundIn, type Reader, type Records } from '../reads/records.js';
import { readStatus } from '../task/status.js';
import { findDescription, isMemoFull, requestsInMemo } from '../temporal/describe.js';
import { isRunning, listNarrowed } from '../temporal/list-runs.js';
import { principalOf } from '../temporal/run-owner.js';

interface Filter {
  agent?: string;
  principal?: string;
  taskQueue?: string;
}

interface Asking {
  run: Pick<WorkflowExecutionInfo, 'workflowId' | 'status' | 'memo'>;
  principal?: string;
}

const describedAtOnce = 10;

export async function* listWaits(records: Records, filter: Filter): AsyncGenerator<OpenWait> {
  const read = await records.ofQueue(filter.taskQueue ?? records.taskQueue);
  // Without the store, Temporal's visibility finds them too, and needs no worker.
  const tasks = read.isDirect ? askingInStore(records, read, filter) : askingInTemporal(records.temporal, filter);
  for await (const { run, principal } of tasks) {
    const { agent, goal } = (run.memo ?? {}) as Pick<OpenWait, 'agent' | 'goal'>;
    for (const wait of isMemoFull(run) ? await allWaits(records, run.workflowId) : requestsInMemo(run))
      yield { ...wait, rootTaskId: run.workflowId, agent, principal, goal };
  }
}

async function* askingInStore(records: Records, read: Reader, filter: Filter): AsyncGenerator<Asking> {
  const { agent, principal, taskQueue } = filter;
  const { namespace, temporal } = records;
  for (let page = await read('listAsking', { namespace, agent, principal }); page.length > 0; ) {
    const { startedAt: at = 0, key = '' } = page.at(-1) ?? {};
    const tasks = page.filter((task) => task.taskQueue === (taskQueue ?? task.taskQueue));
    while (tasks.length > 0) {
      const some = tasks.splice(0, describedAtOnce);
      const runs = await Promise.all(some.map(({ taskId }) => findDescription(temporal, taskId)));
      for (const [index, run] of runs.entries()) {
        const task = some[index];
        // The ID may have gone to a later task, which has a row of its own.
        if (run && foundIn(namespace, run).ref.key === task?.key) yield { run, principal: task?.principal };
      }
    }
    page = await read('listAsking', { namespace, agent, principal, after: { at, key } });
  }
}

async function* askingInTemporal(client: Client, filter: Filter): AsyncGenerator<Asking> {
  const fits = (key: keyof Filter, value: unknown): boolean => filter[key] === undefined || filter[key] === value;
  // A task lacks the search attribute if it began before that was registered. A paused one may still ask.
  const state = searchAttributes.state.name;
  const mayAsk = `${state} IN ('waiting_input', 'paused') OR ${state} IS NULL`;
  for await (const run of listNarrowed(client, [isRunning], mayAsk)) {
    if (run.memo?.controller || requestsInMemo(run).length === 0) continue;
    if (!fits('agent', run.memo?.agent) || !fits('taskQueue', run.taskQueue)) continue;
    const principal = await principalOf(client, run);
    if (fits('principal', principal)) yield { run, principal };
  }
}

async function allWaits(records: Records, id: string): Promise<Wait[]> {
  const { waitingFor, warning } = await readStatus(records, id);
  if (warning && !holdsCalls(warning) && waitingFor.length === waitsInMemo) {
    const message = `Only the first ${waitsInMemo} requests of the task "${id}" may be listed, since no worker answered for it.`;
    process.emitWarning(message, { type: 'YnuoWarning', code: 'no_worker' });
  }
  return waitingFor;
}
