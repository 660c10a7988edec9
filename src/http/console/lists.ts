// The inbox and the list of tasks, and the long poll that keeps them fresh.

import { z } from 'zod';
import { listUnbegun, noteStoppedTasks } from '../../client/lists/unrecorded.js';
import type { Place, RootFacts, TaskRow } from '../../core/contracts/console.js';
import type { Wait } from '../../core/task.js';
import * as is from '../../platform/options.js';
import { placeholdersIn } from '../../platform/redaction/restore.js';
import { type ListedTask, maxListed, type OpenRequest, type Reads } from '../../report/console-api.js';
import { subjectOf } from '../../report/diagnose.js';
import { type Calls, type ConsoleAccess, longPoll } from './access.js';
import { barredOnRequest } from './rights.js';

const matching = (expected: string, pattern: RegExp): z.ZodType =>
  z.string().regex(pattern).describe(expected).optional();

const listFields = {
  count: is.wholeNumber(1, maxListed),
  after: matching('the "next" of an earlier page', /^\d{1,15}_\w{0,64}$/),
  search: matching('a text of at most 200 characters', /^.{0,200}$/s),
  agent: is.filledText.optional(),
};

export const lists: Calls<Pick<Reads, 'news' | 'inbox' | 'tasks'>> = {
  news: {
    needs: 'view',
    fields: { after: matching('an earlier "mark"', /^\d{1,15}:\d{1,15}$/) },
    run: async (access, { after }) =>
      (await access.reader())('awaitChange', { ...access.storeScope, after, waitFor: longPoll }, access.signal),
  },
  inbox: {
    needs: 'view',
    fields: {
      ...listFields,
      kind: z.enum(['approval', 'plan', 'question', 'unknown_outcome']).optional(),
      tool: is.filledText.optional(),
      mine: is.flag.optional(),
      newestFirst: is.flag.optional(),
    },
    async run(access, { count: limit, after, agent: ofAgent, ...filter }) {
      const { principal, can, mayApproveOwn } = access.user;
      const decider = can.includes('decide') ? { ...principal, mayApproveOwn } : undefined;
      const query = { ...filter, ...access.storeScope, decider, ofAgent, limit, after: parsePlace(after) };
      const read = await access.reader();
      const { requests, next, ...counted } = await read('readInbox', query, access.signal);
      const roots = requests.map(({ root }) => root);
      void noteStoppedTasks(access.records, read, roots);
      const items = requests.map(({ root, wait, askedAt }) => requestOf(access, root, wait, askedAt));
      return { ...counted, items, next: formatPlace(next) };
    },
  },
  tasks: {
    needs: 'view',
    fields: { ...listFields, only: z.enum(['open', 'trouble']).optional(), dryRun: is.flag.optional() },
    async run(access, { count: limit, after, agent: ofAgent, ...filter }) {
      const query = { ...filter, ...access.storeScope, ofAgent, limit, after: parsePlace(after) };
      const read = await access.reader();
      // In this order, a task that begins meanwhile is found twice and not missed.
      const unbegun = after || filter.only === 'trouble' ? [] : await listUnbegun(access.records, query);
      const { tasks, next } = await read('searchTasks', query, access.signal);
      const open = tasks.filter(({ endedAt }) => endedAt === undefined);
      void noteStoppedTasks(access.records, read, open);
      const others = unbegun.filter(({ taskId }) => !tasks.some((task) => task.taskId === taskId));
      return { items: [...others, ...tasks].map(listed), next: formatPlace(next) };
    },
  },
};

export function requestOf({ user }: ConsoleAccess, root: RootFacts, wait: Wait, askedAt?: number): OpenRequest {
  const { taskId: task, title, agent, principal, labels } = root;
  const subject = subjectOf(wait);
  const isPartial = wait.kind !== 'question' && (subject === undefined || placeholdersIn(subject).length > 0);
  const barred = barredOnRequest(user, root, wait, askedAt);
  return { task, wait, isPartial, askedAt: formatTime(askedAt), barred, title, agent, principal, labels };
}

function listed(row: TaskRow): ListedTask {
  const { taskId: id, title, agent, principal, labels, state, asks, trouble } = row;
  const times = { startedAt: new Date(row.startedAt).toISOString(), endedAt: formatTime(row.endedAt) };
  return { id, title, agent: agent || undefined, principal, labels, state, asks, trouble, ...times };
}

export function formatTime(time: number | undefined): string | undefined {
  return time === undefined ? undefined : new Date(time).toISOString();
}

function formatPlace(place: Place | undefined): string | undefined {
  return place && `${place.at}_${place.key}`;
}

function parsePlace(cursor: string | undefined): Place | undefined {
  const [at, key = ''] = cursor?.split('_') ?? [];
  return at === undefined ? undefined : { at: Number(at), key };
}
