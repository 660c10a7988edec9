import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkflowExecutionDescription } from '@temporalio/client';
import { readViaWorker } from '../../client/workers.js';
import { YnuoError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import type { TaskEvent } from '../../core/task.js';
import { digest } from '../../platform/digest.js';
import type { Store } from '../../platform/store/store.js';
import { storedFields } from '../../report/facts.js';
import type { CliContext } from './connect.js';
import { withLocalStore } from './local-store.js';

const pollInterval = 250;
/** Bounds memory: each large value is fetched whole, although a report shows only its start. */
const maxChars = 200_000_000;

interface Source {
  /** With `wait`, an empty page takes a moment. */
  page(after: number, wait: boolean): Promise<TaskEvent[]>;
  read(ref: string): Promise<Json>;
  /** How many large values are worth fetching at once. */
  maxValues: number;
}

/** The log of one task and its sub-agents. */
class TaskLog {
  private position = 0;

  constructor(
    private readonly source: Source,
    private readonly taskId: string,
  ) {}

  /** The events since the last call, with the steps of large plans in place. */
  async readNew({ wait = false } = {}): Promise<TaskEvent[]> {
    const events: TaskEvent[] = [];
    for (let page = await this.source.page(this.position, wait); page.length > 0; ) {
      for (const event of page) if (this.belongs(event)) events.push(event);
      this.position = page.at(-1)?.position ?? this.position;
      page = wait ? [] : await this.source.page(this.position, false);
    }
    for (const { data } of events) if (data?.stepsRef) data.steps = await this.source.read(`${data.stepsRef}`);
    return events;
  }

  /** Puts large inputs and outputs in place of their references. */
  async loadLargeValues(events: TaskEvent[]): Promise<void> {
    const values = new Map<string, Json>();
    let chars = 0;
    for (const { data = {} } of events) {
      for (const name of storedFields) {
        const ref = data[`${name}Ref`];
        if (typeof ref !== 'string') continue;
        if (!values.has(ref) && values.size < this.source.maxValues && chars < maxChars) {
          values.set(ref, await this.source.read(ref));
          chars += JSON.stringify(values.get(ref)).length;
        }
        if (values.has(ref)) data[name] = values.get(ref) ?? null;
      }
    }
  }

  /** All sub-agents of a root task share its log, and a sub-agent's ID begins with its controller's. */
  private belongs({ taskId }: TaskEvent): boolean {
    return taskId === this.taskId || taskId.startsWith(`${this.taskId}:`);
  }
}

/** Reads from the store at hand where that has the task, and otherwise through a worker. */
export async function withTaskLog<T>(
  context: CliContext,
  run: WorkflowExecutionDescription,
  use: (log: TaskLog) => Promise<T>,
): Promise<T> {
  const local = await withLocalStore(async (store) => {
    const source = await storeSource(store, context.server.namespace, run);
    return source && { value: await use(new TaskLog(source, run.workflowId)) };
  });
  return local ? local.value : use(new TaskLog(workerSource(context, run), run.workflowId));
}

async function storeSource(
  store: Store,
  namespace: string,
  { workflowId, raw }: WorkflowExecutionDescription,
): Promise<Source | undefined> {
  const { record } = (await store.tasks.find(workflowId)) ?? {};
  const firstRunId = raw.workflowExecutionInfo?.firstRunId;
  // The store may hold an earlier task that had the same ID.
  if (!record || (record.path === '' && firstRunId && record.key !== digest(namespace, firstRunId))) return undefined;
  return {
    async page(after, wait) {
      const events = await store.events.read(record.root, { after });
      if (wait && events.length === 0) await sleep(pollInterval);
      return events;
    },
    read: (ref) => store.artifacts.get(ref),
    maxValues: 20_000,
  };
}

function workerSource({ temporal, ynuo }: CliContext, { workflowId, taskQueue }: WorkflowExecutionDescription): Source {
  return {
    async page(after, wait) {
      // Each read starts a workflow, so pause to let events collect.
      if (wait) await sleep(pollInterval);
      return readViaWorker(temporal, taskQueue, 'readEvents', { taskId: workflowId, after, wait });
    },
    read: (ref) => ynuo.task(workflowId).read(ref),
    maxValues: 200,
  };
}

export function isNoWorker(error: unknown): error is YnuoError {
  return error instanceof YnuoError && error.code === 'no_worker';
}
