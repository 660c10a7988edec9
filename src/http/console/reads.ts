import type { Task } from '../../client/index.js';
import { noteIfStopped, summariseUnbegun } from '../../client/lists/unrecorded.js';
import { aboutTask } from '../../client/reads/records.js';
import { withLatestEffects, withOutput } from '../../client/task/result.js';
import { unmask } from '../../client/task/unmask.js';
import type { CallFacts } from '../../core/contracts/console.js';
import { messageOf } from '../../core/errors.js';
import { hasEnded, type TaskResult } from '../../core/task.js';
import * as is from '../../platform/options.js';
import { type Doubt, type ListedChat, maxListed, type Reads } from '../../report/console-api.js';
import { snapshotOf } from '../../report/report.js';
import { type Calls, longPoll, name, staffWords } from './access.js';
import { haltReads } from './halts.js';
import { formatTime, lists, requestOf } from './lists.js';
import { barredOnTask } from './rights.js';
import { awaitHistory, describeClosing, findOpen, readShownValue } from './verdicts.js';

export const reads: Calls<Reads> = {
  ...lists,
  ...haltReads,
  task: {
    needs: 'view',
    fields: { task: name },
    async run(access, { task: id }) {
      const { records } = access;
      const first = await access.open(id);
      const status = await first.task.status();
      const isOver = hasEnded(status.state);
      // It may have ended since it was described.
      const opened = isOver && first.isOpen ? await access.open(id) : first;
      const { task, found } = opened;
      const read = await opened.reader();
      const stored = await access.findRoot(opened).catch(async (error) => {
        if (!(await records.isUnreachable(error))) throw error;
      });
      const root = stored ?? (found.run && (await summariseUnbegun(records.temporal, found.run)));
      const askedAt = new Map(stored?.askedAt);
      if (stored && isOver && askedAt.size > 0) await noteIfStopped(records, read, stored);
      const about = aboutTask(found);
      const ledger = stored && !isOver ? await read('readResult', found.ref) : undefined;
      const ended = isOver ? await resultOf(task) : undefined;
      const result = ended && stored ? await withLatestEffects(read, found, ended) : ended;
      const { warning } = status;
      if (warning) status.warning = { ...warning, message: staffWords[warning.code] ?? warning.message };
      return {
        snapshot: snapshotOf(id, about, status, result, ledger),
        title: (stored?.taskId === id ? stored.title : about.goal) || root?.title || id,
        principal: root?.principal,
        labels: root?.labels,
        startedAt: about.startedAt.toISOString(),
        endedAt: about.endedAt?.toISOString(),
        hasBegun: Boolean(stored) || (found.run ? found.run.memo?.state !== undefined : true),
        dryRun: root?.dryRun === true,
        requests: root ? status.waitingFor.map((wait) => requestOf(access, root, wait, askedAt.get(wait.id))) : [],
        barred: barredOnTask(access.user, stored ?? undefined),
        uiLink: found.run && access.uiLinkTo(id),
        isBilled: !read.isDirect,
      };
    },
  },
  log: {
    needs: 'view',
    fields: { task: name, after: is.wholeNumber(0), wait: is.flag, text: is.flag },
    async run(access, { task, after, wait, text }) {
      const { read, ref } = await access.openLog(task);
      const cursors = [{ ...ref, after, text }];
      const [page] = await read('followLogs', { cursors, waitFor: wait ? longPoll : 0 }, access.signal);
      return page ?? { parts: [] };
    },
  },
  value: {
    needs: 'view',
    fields: { task: name, ref: name },
    run: async (access, { task, ref }) => (await access.open(task)).task.read(ref),
  },
  request: {
    needs: 'view',
    fields: { task: name, id: name },
    async run(access, target) {
      const opened = await access.open(target.task);
      const root = await access.requireRoot(opened);
      const wait = await findOpen(access, target);
      const read = await opened.reader();
      if (!wait) {
        if (!opened.isOpen && root.askedAt.length > 0) await noteIfStopped(access.records, read, root);
        return { settled: describeClosing(await awaitHistory(access, opened, root, target.id)) };
      }
      const value = await readShownValue(access, opened.task, wait);
      const open = { ...requestOf(access, root, wait, new Map(root.askedAt).get(wait.id)), value };
      if (wait.kind === 'question' || wait.kind === 'plan') return { open };
      const { requestId, kind, tool } = wait;
      const { sent, ...terms } = await read('readCallFacts', { taskId: root.taskId, key: root.key, requestId, kind });
      if (!access.seesAll) for (const cap of terms.rules?.caps ?? []) cap.used = undefined;
      const source = { records: access.records, taskId: target.task, signal: access.signal };
      if (terms.edit) terms.edit.before = await unmask(source, terms.edit.before);
      return { open: { ...open, ...terms, doubt: sent && describeDoubt(tool, requestId, sent) } };
    },
  },
  chats: {
    needs: 'view',
    fields: { agent: is.filledText.optional() },
    async run(access, { agent: named }) {
      const prefix = access.session('');
      const chats: ListedChat[] = [];
      for (const agent of named === undefined ? (access.agentNames ?? [undefined]) : [named]) {
        const owner = access.owner(agent);
        for (const { session, title, updatedAt: at } of await access.client.sessions({ ...owner, limit: 1_000 }))
          if (session.startsWith(prefix))
            chats.push({ session: session.slice(prefix.length), agent: agent ?? '', title, at });
      }
      return chats.sort((a, b) => b.at.localeCompare(a.at)).slice(0, maxListed);
    },
  },
  messages: {
    needs: 'view',
    fields: { agent: is.filledText.optional(), session: name },
    run: (access, { agent, session }) =>
      access.client.messages({ ...access.owner(agent), session: access.session(session) }),
  },
};

/** The advice names no time, since only the page knows the user's zone. */
function describeDoubt(tool: string, requestId: string, sent: NonNullable<CallFacts['sent']>): Doubt {
  const { at, attempts, error, mayLandUntil, awaitedEvent } = sent;
  const mayLand = mayLandUntil > Date.now();
  const advice = [
    `Look in the system that ${tool} writes to, for the request ID ${requestId} or for these arguments.`,
    awaitedEvent && `The write was started as a job, but its end ("${awaitedEvent}") was never reported.`,
    'If it is there, say that it happened.',
    mayLand
      ? 'If it is not there, wait and look again: it may still land, and would then be made twice.'
      : 'If it is certainly not there, have it sent again.',
    "If you can't find out, skip it. It is then not sent again, and stays listed as unknown.",
  ].filter((sentence) => typeof sentence === 'string');
  return {
    sentAt: formatTime(at),
    attempts,
    error,
    mayLandUntil: mayLand ? formatTime(mayLandUntil) : undefined,
    advice,
  };
}

async function resultOf(task: Task): Promise<TaskResult> {
  const result = await task.result();
  const unread = (error: unknown): TaskResult => ({
    ...result,
    output: `The output could not be read. ${messageOf(error)}`,
  });
  return withOutput(task, result).catch(unread);
}
