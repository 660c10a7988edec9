import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { YnuoError } from '../core/errors.js';
import { quote } from '../core/suggest.js';
import { type FoundRun, requestsAtOnce } from './erase-search.js';
import { inParallel } from './in-parallel.js';
import { findRun } from './list-runs.js';

/** A shared read of logs that nobody waits for any more ends within this time. */
const servingTime = 11_000;
const idsShown = 5;

/** Throws while one of the principal's tasks is open, or a workflow that serves them doesn't end. */
export async function refuseWhileOpen(client: Client, tasks: FoundRun[], serving: FoundRun[]): Promise<void> {
  const open = await stillOpen(client, tasks);
  if (open.length > 0) {
    const message = `Nothing was erased, because the principal has open tasks: ${named(open)}. Let them end, or abort them.`;
    throw new YnuoError('open_tasks', message);
  }
  const giveUpAt = Date.now() + servingTime;
  for (let busy = await stillOpen(client, serving); busy.length > 0; busy = await stillOpen(client, busy)) {
    if (Date.now() > giveUpAt) {
      const message = `Nothing was erased, because a read, a message or a hook of the principal is under way: ${named(busy)}. Try again later, or terminate that workflow in Temporal.`;
      throw new YnuoError('open_tasks', message);
    }
    await sleep(250);
  }
}

/** By the workflow's latest run, since one that is listed as running may have ended, or continued as new. */
async function stillOpen(client: Client, runs: FoundRun[]): Promise<FoundRun[]> {
  const open: FoundRun[] = [];
  await inParallel(runs, requestsAtOnce, async (run) => {
    if (run.isRunning && (await findRun(client, run.workflowId))?.status.name === 'RUNNING') open.push(run);
  });
  return open;
}

function named(runs: FoundRun[]): string {
  const ids = [...new Set(runs.map(({ workflowId }) => workflowId))].sort();
  const more = ids.length > idsShown ? ` and ${ids.length - idsShown} more` : '';
  return ids.slice(0, idsShown).map(quote).join(', ') + more;
}
