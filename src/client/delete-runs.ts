// Temporal takes a request to delete a run at once, and carries it out later, even if the client is gone by then.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { requestsAtOnce } from './erase-search.js';
import { isOneOf } from './find-runs.js';
import { inParallel } from './in-parallel.js';
import { findRun, type RunId } from './list-runs.js';
import { grpcCodeOf, notFound, permissionDenied, unimplemented } from './outages.js';

/** A server holds back the deletion of a run that has just ended until its next checkpoints, which are 30 s apart. */
const patience = 120_000;
const runsPerQuery = 100;

export class RunDeleter {
  /** By the ID of the run. */
  readonly accepted = new Map<string, RunId>();
  readonly refused = new Set<string>();

  constructor(private readonly client: Client) {}

  async delete(runs: RunId[]): Promise<void> {
    const { workflowService, options } = this.client;
    await inParallel(runs, requestsAtOnce, async ({ workflowId, runId }) => {
      if (this.accepted.has(runId)) return;
      const workflowExecution = { workflowId, runId };
      try {
        await workflowService.deleteWorkflowExecution({ namespace: options.namespace, workflowExecution });
        this.accepted.set(runId, workflowExecution);
      } catch (error) {
        const status = grpcCodeOf(error);
        if (status === permissionDenied || status === unimplemented) this.refused.add(runId);
        else if (status !== notFound) throw error;
      }
    });
  }

  /** Returns false where some run is still there after Temporal has made no progress for a long time. */
  async waitUntilGone(): Promise<boolean> {
    const runs = [...this.accepted.values()];
    for (let start = 0; start < runs.length; start += runsPerQuery) {
      const giveUpAt = Date.now() + patience;
      for (let pause = 50; await this.hasAny(runs.slice(start, start + runsPerQuery)); pause *= 2) {
        if (Date.now() > giveUpAt) return false;
        await sleep(Math.min(pause, 2_000));
      }
    }
    return true;
  }

  /** A run's entry in the list, which has its memo, goes apart from its history. */
  private async hasAny(runs: RunId[]): Promise<boolean> {
    const [query] = isOneOf(
      'RunId',
      runs.map(({ runId }) => runId),
    );
    let found = (await this.client.workflow.count(query)).count > 0;
    await inParallel(runs, requestsAtOnce, async ({ workflowId, runId }) => {
      if (!found && (await findRun(this.client, workflowId, runId))) found = true;
    });
    return found;
  }
}
