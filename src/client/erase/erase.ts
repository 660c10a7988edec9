// Whatever leads to something else is removed after it, so an erasure that was cut off can be run again.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { ErasureActivities, StoredTask } from '../../core/contracts/controls.js';
import { type Reason, YnuoError } from '../../core/errors.js';
import { quote } from '../../core/suggest.js';
import type { EraseResult } from '../../core/tenants.js';
import { digest } from '../../platform/digest.js';
import { inParallel } from '../temporal/in-parallel.js';
import { findRun } from '../temporal/list-runs.js';
import { readViaWorker } from '../temporal/workers.js';
import { type FoundRun, RunDeleter, requestsAtOnce, WorkflowFinder } from './erase-runs.js';

/** A shared read of logs that nobody waits for any more ends within this time. */
const servingTime = 11_000;
const idsShown = 5;

interface EraseRequest {
  principal: string;
  taskQueue: string;
  /** For a caller that has the store. Default: the store of the queue's workers. */
  store?: ErasureActivities;
  /** Throws to keep tasks that have no ending in the store, and of which Temporal knows nothing. */
  checkUnknown?(tasks: StoredTask[]): void;
}

const ownPrefix = 'ynuo-erase:';
const rootsPerRequest = 25;
/** Longer than Temporal's list lags behind, and than clocks differ. */
const margin = 300_000;

export async function erase(client: Client, request: EraseRequest): Promise<EraseResult> {
  const { principal, taskQueue } = request;
  const { namespace } = client.options;
  const recent = [`StartTime > '${new Date(Date.now() - margin).toISOString()}'`];
  const ownIds: string[] = [];
  const store = request.store ?? servedStore(client, taskQueue, ownIds);

  const all = await storedTasks(store, principal);
  const stored = all.filter((task) => task.namespace === namespace);
  const finder = new WorkflowFinder(client, principal, taskQueue, stored);
  const tasks = await finder.taskRuns();
  const serving = await finder.servingRuns();
  await refuseWhileOpen(client, tasks, serving);
  const retained = new Set(tasks.map(({ workflowId }) => workflowId));
  request.checkUnknown?.(stored.filter(({ closed, taskId }) => !closed && !retained.has(taskId)));

  // A task that ended while it was beginning has rows and no record, so only its run leads to them.
  const recorded = new Set(stored.map(({ taskId }) => taskId));
  const unrecorded = tasks.filter(({ workflowId }) => !recorded.has(workflowId));
  await eraseTasks(store, principal, [...new Set(unrecorded.map(({ runId }) => digest(namespace, runId)))]);
  const deleter = new RunDeleter(client);
  await deleter.delete(serving);
  await deleter.delete(tasks.toSorted((a, b) => b.startedAt - a.startedAt));
  const roots = [...new Set(stored.map(({ root }) => root))];
  const usedResources = await eraseTasks(store, principal, roots);
  const { unreached, ...memory } = await store.eraseRemainder({ principal, namespace });

  // What the list had yet to show, and the workflows that served this erasure.
  const lateTasks = (await finder.taskRuns(recent)).filter(({ workflowId }) => retained.has(workflowId));
  await deleter.delete([...lateTasks, ...(await finder.servingRuns(recent))].filter(({ isRunning }) => !isRunning));
  await inParallel(ownIds, requestsAtOnce, async (id) => {
    const run = await findRun(client, id);
    if (run) await deleter.delete([run]);
  });
  const areRunsGone = await deleter.waitUntilGone();

  const otherNamespaces = new Set(all.map((task) => task.namespace).filter((other) => other !== namespace));
  const findings = { finder, deleter, otherNamespaces, usedResources, areRunsGone };
  return {
    tasks: roots.length,
    workflows: [...deleter.accepted.values()].filter(({ workflowId }) => !workflowId.startsWith(ownPrefix)).length,
    ...memory,
    unreached: [...unreached, ...(await unreachedOf(client, findings))],
  };
}

/** Adds the ID of each workflow that it starts to `ids`. */
function servedStore(client: Client, taskQueue: string, ids: string[]): ErasureActivities {
  const nextId = (): string => {
    const id = ownPrefix + randomUUID();
    ids.push(id);
    return id;
  };
  return {
    listStoredTasks: (input) => readViaWorker(client, taskQueue, 'listStoredTasks', input, undefined, nextId()),
    eraseTasks: (input) => readViaWorker(client, taskQueue, 'eraseTasks', input, undefined, nextId()),
    eraseRemainder: (input) => readViaWorker(client, taskQueue, 'eraseRemainder', input, undefined, nextId()),
  };
}

async function storedTasks(store: ErasureActivities, principal: string): Promise<StoredTask[]> {
  const all: StoredTask[] = [];
  for (;;) {
    const last = all.at(-1);
    const page = await store.listStoredTasks({
      principal,
      after: last && { startedAt: last.startedAt, key: last.key },
    });
    if (page.length === 0) return all;
    all.push(...page);
  }
}

/** Returns whether one of them had used a resource. */
async function eraseTasks(store: ErasureActivities, principal: string, roots: string[]): Promise<boolean> {
  let used = false;
  for (let start = 0; start < roots.length; start += rootsPerRequest) {
    const { usedResources } = await store.eraseTasks({ principal, roots: roots.slice(start, start + rootsPerRequest) });
    used ||= usedResources;
  }
  return used;
}

/** Throws while one of the principal's tasks is open, or a workflow that serves them doesn't end. */
async function refuseWhileOpen(client: Client, tasks: FoundRun[], serving: FoundRun[]): Promise<void> {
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

// The reasons that `erase` gives for data that it could not remove.

interface Findings {
  finder: WorkflowFinder;
  deleter: RunDeleter;
  otherNamespaces: Set<string>;
  usedResources: boolean;
  areRunsGone: boolean;
}

const archivalEnabled = 2;

async function unreachedOf(client: Client, findings: Findings): Promise<Reason[]> {
  const { finder, deleter, otherNamespaces, usedResources, areRunsGone } = findings;
  const { config } = await client.workflowService.describeNamespace({ namespace: client.options.namespace });
  const otherQueues = [...finder.otherQueues].filter((queue) => !finder.queues.has(queue));
  const reasons: (Reason | false)[] = [
    otherNamespaces.size > 0 && {
      code: 'other_namespace',
      message: `The store has tasks of the principal from other namespaces: ${[...otherNamespaces].map(quote).join(', ')}. Erase them there too.`,
    },
    otherQueues.length > 0 && {
      code: 'other_queue',
      message: `Task queues that may have another store have tasks of the principal: ${otherQueues.map(quote).join(', ')}. Erase them with each of those queues too.`,
    },
    finder.unreadable.size > 0 && {
      code: 'unreadable_workflows',
      message: `It is unknown whose ${finder.unreadable.size} of the workflows are. Erase again with the dataConverter that wrote them.`,
    },
    deleter.refused.size > 0 && {
      code: 'deletion_refused',
      message: `Temporal refused to delete ${deleter.refused.size} of the workflows. Erase again with credentials that may delete them.`,
    },
    !areRunsGone && {
      code: 'deletion_pending',
      message: 'Temporal has agreed to delete the workflows, but still has some. Erase again later to check.',
    },
    [config?.historyArchivalState, config?.visibilityArchivalState].includes(archivalEnabled) && {
      code: 'archived_workflows',
      message: "The namespace archives ended workflows. Remove the principal's from the archive yourself.",
    },
    usedResources && {
      code: 'shared_resources',
      message:
        "The histories of resources, which all principals share, name the tasks' IDs until Temporal's retention ends.",
    },
  ];
  return reasons.filter((reason) => reason !== false);
}
