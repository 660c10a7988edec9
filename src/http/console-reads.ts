import { stateOf } from '../client/describe.js';
import type { Task } from '../client/index.js';
import { listRuns } from '../client/list-runs.js';
import { originalsViaWorker, unmaskFrom } from '../client/unmask.js';
import { readViaWorker } from '../client/workers.js';
import { messageOf } from '../core/errors.js';
import * as is from '../core/fields.js';
import type { TaskResult, Wait } from '../core/task.js';
import { withWholeValue } from '../core/waits.js';
import { placeholdersIn } from '../platform/redaction/restore.js';
import { type ListedTask, type Listing, maxListed, type OpenRequest, type Reads } from '../report/console-api.js';
import { subjectOf } from '../report/diagnose.js';
import { endStates } from '../report/entries.js';
import { snapshotOf } from '../report/snapshot.js';
import type { Calls, ConsoleAccess } from './console-access.js';
import { HttpError } from './http-error.js';

/** Short enough for proxies, which end a silent request after 30 s or more. */
const logWait = 20_000;
const pageSize = 100;

const name = is.required(is.filledText);
const flag = is.required(is.flag);
const count = is.required(
  is.rule(
    `a whole number from 1 to ${maxListed}`,
    (value) => is.wholeNumber(1).test(value) && Number(value) <= maxListed,
  ),
);

export const reads: Calls<Reads> = {
  inbox: {
    fields: { count },
    async run({ client, scope }, { count }) {
      const { items, hasMore } = await firstOf(client.waiting(scope), count);
      const requests = items.map(({ rootTaskId, agent, principal, goal, ...wait }) => ({
        ...requestOf(rootTaskId, wait),
        agent,
        principal,
        goal,
      }));
      return { items: requests, hasMore };
    },
  },
  tasks: {
    fields: { count, open: flag },
    run: (access, { count, open }) => firstOf(tasksInScope(access, open), count),
  },
  task: {
    fields: { task: name },
    async run(access, { task: id }) {
      const opened = await access.open(id);
      const { task } = opened;
      const status = await task.status();
      const hasEnded = endStates.includes(status.state);
      // It may have ended since it was described.
      const { run } = hasEnded && !opened.run.closeTime ? await access.open(id) : opened;
      return {
        snapshot: snapshotOf(run, status, hasEnded ? await resultOf(task) : undefined),
        requests: status.waitingFor.map((wait) => requestOf(id, wait)),
        uiLink: access.uiLinkTo(id),
      };
    },
  },
  log: {
    fields: { task: name, after: is.required(is.wholeNumber(0)), wait: flag, text: flag },
    async run(access, { task: taskId, after, wait, text }) {
      const { run } = await access.open(taskId);
      const input = { cursors: [{ taskId, after, text }], waitFor: wait ? logWait : 0 };
      const [page] = await readViaWorker(access.temporal, run.taskQueue, 'followLogs', input, access.signal);
      return page ?? { parts: [] };
    },
  },
  value: {
    fields: { task: name, ref: name },
    run: async (access, { task, ref }) => (await access.open(task)).task.read(ref),
  },
  request: {
    fields: { task: name, id: name },
    async run(access, { task: taskId, id }) {
      const { task } = await access.open(taskId);
      const { waitingFor, warning } = await task.status();
      if (warning) throw new HttpError(503, warning.message);
      const wait = waitingFor.find((open) => open.id === id);
      if (!wait) throw new HttpError(409, 'This request is no longer open.');
      const masked = subjectOf(await withWholeValue(wait, (ref) => task.read(ref))) ?? null;
      return unmaskFrom(originalsViaWorker(access.temporal, taskId, access.signal), masked);
    },
  },
  messages: {
    fields: { agent: is.filledText, session: name },
    run: (access, { agent, session }) =>
      access.client.messages({ ...access.owner(agent), session: access.session(session) }),
  },
};

async function* tasksInScope(access: ConsoleAccess, open: boolean): AsyncGenerator<ListedTask> {
  for await (const run of listRuns(
    access.temporal,
    `ExecutionStatus ${open ? "= 'Running'" : "!= 'ContinuedAsNew'"}`,
    pageSize,
  )) {
    access.signal.throwIfAborted();
    const { agent, goal, controller } = (run.memo ?? {}) as Record<string, string | undefined>;
    if (controller !== undefined || !(await access.isInScope(run))) continue;
    const times = { startedAt: run.startTime.toISOString(), endedAt: run.closeTime?.toISOString() };
    const asks = !run.closeTime && ((run.memo?.waitingFor ?? []) as Wait[]).length > 0;
    yield { id: run.workflowId, agent, goal, state: stateOf(run), asks, ...times };
  }
}

function requestOf(task: string, wait: Wait): OpenRequest {
  const subject = subjectOf(wait);
  return {
    task,
    wait,
    isPartial: wait.kind !== 'question' && (subject === undefined || placeholdersIn(subject).length > 0),
  };
}

async function resultOf(task: Task): Promise<TaskResult> {
  const result = await task.result();
  if (result.outputRef === undefined) return result;
  const output = await task
    .read(result.outputRef)
    .catch((error) => `The output could not be read. ${messageOf(error)}`);
  return { ...result, output };
}

async function firstOf<Item>(all: AsyncIterable<Item>, count: number): Promise<Listing<Item>> {
  const items: Item[] = [];
  for await (const item of all) {
    if (items.length === count) return { items, hasMore: true };
    items.push(item);
  }
  return { items, hasMore: false };
}
