import type { Task } from '../client/index.js';
import { listTasks } from '../client/list-tasks.js';
import { aboutTask } from '../client/records.js';
import { originalsOf, unmaskFrom } from '../client/unmask.js';
import { messageOf } from '../core/errors.js';
import * as is from '../core/fields.js';
import { hasEnded } from '../core/lifecycle.js';
import { holdsCalls } from '../core/status.js';
import type { TaskResult, Wait } from '../core/task.js';
import { withWholeValue } from '../core/waits.js';
import { placeholdersIn } from '../platform/redaction/restore.js';
import { type ListedTask, type Listing, maxListed, type OpenRequest, type Reads } from '../report/console-api.js';
import { subjectOf } from '../report/diagnose.js';
import { snapshotOf } from '../report/snapshot.js';
import type { Calls, ConsoleAccess } from './console-access.js';
import { HttpError } from './http-error.js';

/** Short enough for proxies, which end a silent request after 30 s or more. */
const logWait = 20_000;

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
      const isOver = hasEnded(status.state);
      // It may have ended since it was described.
      const { found } = isOver && aboutTask(opened.found).isOpen ? await access.open(id) : opened;
      return {
        snapshot: snapshotOf(id, aboutTask(found), status, isOver ? await resultOf(task) : undefined),
        requests: status.waitingFor.map((wait) => requestOf(id, wait)),
        uiLink: found.run && access.uiLinkTo(id),
        isBilled: !(await access.records.of(found)).isDirect,
      };
    },
  },
  log: {
    fields: { task: name, after: is.required(is.wholeNumber(0)), wait: flag, text: flag },
    async run(access, { task: taskId, after, wait, text }) {
      const { found } = await access.open(taskId);
      const read = await access.records.of(found);
      const cursors = [{ ...found.ref, after, text }];
      const [page] = await read('followLogs', { cursors, waitFor: wait ? logWait : 0 }, access.signal);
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
      const wait = waitingFor.find((open) => open.id === id);
      if (!wait && warning && !holdsCalls(warning)) throw new HttpError(503, warning.message);
      if (!wait) throw new HttpError(409, 'This request is no longer open.');
      const masked = subjectOf(await withWholeValue(wait, (ref) => task.read(ref))) ?? null;
      return unmaskFrom(originalsOf(access.records, taskId, access.signal), masked);
    },
  },
  messages: {
    fields: { agent: is.filledText, session: name },
    run: (access, { agent, session }) =>
      access.client.messages({ ...access.owner(agent), session: access.session(session) }),
  },
};

async function* tasksInScope({ records, scope, signal }: ConsoleAccess, open: boolean): AsyncGenerator<ListedTask> {
  // The page asks every few seconds.
  for await (const task of listTasks(records, { ...scope, open }, { freeOnly: true })) {
    signal.throwIfAborted();
    const { id, agent, goal, state, asks = false, startedAt, endedAt } = task;
    yield { id, agent, goal, state, asks, startedAt, endedAt };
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
