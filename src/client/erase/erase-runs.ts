// Finds the workflows of one principal. The store doesn't know a task that never began or was pruned, so Temporal is asked too.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { StoredTask } from '../../core/contracts/controls.js';
import { serveWorkflowType, taskWorkflowType } from '../../core/names.js';
import { inParallel } from '../temporal/in-parallel.js';
import { candidateRuns, findRun, isOneOf, listRuns, type Run, type RunId, readStart } from '../temporal/list-runs.js';
import { grpcCodeOf, notFound, permissionDenied, unimplemented } from '../temporal/outages.js';
import { ownerOf } from '../temporal/run-owner.js';
import { anyone, subjectOf, subjectsOf } from '../temporal/workers.js';

export const requestsAtOnce = 8;

export interface FoundRun extends RunId {
  taskQueue: string;
  startedAt: number;
  isRunning: boolean;
  /** The task of which this is a sub-agent's. */
  controller?: string;
}

/** What is known to be the principal's, and what could not be told. Each search adds to it. */
export class WorkflowFinder {
  /** The queues that the store serves. On another, the same ID may be a principal of another application. */
  readonly queues: Set<string>;
  readonly otherQueues = new Set<string>();
  /** The IDs of runs that were written with another codec or key. */
  readonly unreadable = new Set<string>();
  readonly taskIds: Set<string>;

  constructor(
    private readonly client: Client,
    private readonly principal: string,
    taskQueue: string,
    stored: StoredTask[],
  ) {
    this.queues = new Set([taskQueue, ...stored.map((task) => task.taskQueue)]);
    this.taskIds = new Set(stored.map(({ taskId }) => taskId));
  }

  /** Every run of their tasks and sub-agents. */
  async taskRuns(conditions: string[] = []): Promise<FoundRun[]> {
    const { client, principal, taskIds } = this;
    const candidates = new Map<string, FoundRun & { isStated: boolean }>();
    const consider = async (run: Run): Promise<boolean> => {
      const owner = await ownerOf(client, run, { withSession: false });
      if (owner && owner.principal !== principal) return false;
      candidates.set(run.runId, { ...foundRun(run), isStated: owner !== undefined });
      return true;
    };
    await inParallel(candidateRuns(client, conditions, { principal }), requestsAtOnce, consider);
    // The list lags, so each task that the store knows is looked up too.
    await inParallel(conditions.length > 0 ? [] : [...taskIds], requestsAtOnce, async (id) => {
      const run = await findRun(client, id);
      // Once Temporal has forgotten a task, another may take its ID.
      if (run && !(run.type === taskWorkflowType && (await consider(run)))) taskIds.delete(id);
    });

    const theirs: FoundRun[] = [];
    // A sub-agent's ID begins with its controller's, so this puts controllers first.
    for (const run of [...candidates.values()].sort((a, b) => a.workflowId.length - b.workflowId.length)) {
      const isServed = this.queues.has(run.taskQueue);
      const isKnown = taskIds.has(run.workflowId) || (run.controller !== undefined && taskIds.has(run.controller));
      if (isKnown || (run.isStated && isServed)) {
        theirs.push(run);
        taskIds.add(run.workflowId);
      } else if (run.isStated) this.otherQueues.add(run.taskQueue);
      else if (isServed && !run.controller) this.unreadable.add(run.runId);
    }
    for (const { taskQueue } of theirs) this.queues.add(taskQueue);
    return theirs;
  }

  /** The short workflows that served reads, messages, uploads and hooks. Call `taskRuns` first. */
  async servingRuns(conditions: string[] = []): Promise<FoundRun[]> {
    const { client, queues } = this;
    const wanted = new Set([...this.taskIds].map((id) => subjectOf('task', id)));
    wanted.add(subjectOf('principal', this.principal));
    const query = [...conditions, ...isOneOf('TaskQueue', [...queues])];
    const theirs: FoundRun[] = [];
    await inParallel(
      listRuns(client, query, { pageSize: 500, type: serveWorkflowType }),
      requestsAtOnce,
      async (run) => {
        if (!queues.has(run.taskQueue)) return;
        const subjects = await this.subjectsOfRun(run);
        // One that is still running is somebody else's to finish.
        const mayHaveRead = subjects?.includes(anyone) && run.status.name !== 'RUNNING';
        if (mayHaveRead || subjects?.some((subject) => wanted.has(subject))) theirs.push(foundRun(run));
        else if (!subjects && (await findRun(client, run.workflowId, run.runId))) this.unreadable.add(run.runId);
      },
    );
    return theirs;
  }

  private async subjectsOfRun(run: Run): Promise<string[] | undefined> {
    if (Array.isArray(run.memo?.about)) return run.memo.about;
    // A hook's workflow is a child of its task.
    if (run.parentExecution?.workflowId) return [subjectOf('task', run.parentExecution.workflowId)];
    const start = await readStart(this.client, run);
    return start && subjectsOf(start.args[1]);
  }
}

function foundRun({ workflowId, runId, taskQueue, startTime, status, memo }: Run): FoundRun {
  const controller = memo?.controller as string | undefined;
  return {
    workflowId,
    runId,
    taskQueue,
    controller,
    startedAt: startTime.getTime(),
    isRunning: status.name === 'RUNNING',
  };
}

// Temporal takes a request to delete a run at once, and carries it out later, even if the client is gone by then.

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
