// Verdicts. One that finds its request closed is told either that it had counted, or who decided what.

import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { Task } from '../../client/index.js';
import { findStillNeeded } from '../../client/task/commands.js';
import { openRequests } from '../../client/task/status.js';
import { unmask } from '../../client/task/unmask.js';
import { hasAgreed, personOf } from '../../core/approvers.js';
import type { RequestHistory, RootFacts, VerdictEvent } from '../../core/contracts/console.js';
import { hasCode } from '../../core/errors.js';
import { canonicalJson, clip, isObject, type Json, type JsonObject } from '../../core/json.js';
import { type Resolution, type Wait, withWholeValue } from '../../core/task.js';
import * as is from '../../platform/options.js';
import { placeholdersIn } from '../../platform/redaction/restore.js';
import type { Commands, Receipt, RequestAction, Settled } from '../../report/console-api.js';
import { subjectOf } from '../../report/diagnose.js';
import { HttpError } from '../common/serving.js';
import { type Calls, type ConsoleAccess, name, type OpenedTask } from './access.js';
import { barredOnRequest, refuseIf } from './rights.js';

interface Verdict {
  action: RequestAction;
  /** What the log has of it: the type, and the edit or answer, or else the outcome. */
  logged: { type: VerdictEvent['type']; value?: Json; outcome?: string };
  /** What else this very verdict does, which takes the task's permissions. */
  also?: RequestAction;
  send(task: Task, wait: Wait): Promise<void>;
}

/** The log has a verdict only once the task's next activity has run. */
const timeToLog = 5_000;
const request = { task: name, id: name };
const outcomes: Record<string, string> = {
  happened: 'said that the write happened',
  absent: 'said that the write did not happen, and had it sent again',
  skip: 'skipped the write',
};

export const verdicts: Calls<Pick<Commands, 'approve' | 'reject' | 'answer' | 'resolve'>> = {
  approve: {
    needs: 'decide',
    fields: { ...request, args: is.object.optional(), reason: is.text.optional() },
    async run(access, { args, reason, ...target }) {
      const { by, records, user } = access;
      const options = { by, permissions: user.principal.permissions, reason, args: args as JsonObject | undefined };
      const receipt = await decide(access, target, {
        action: args ? 'edit' : 'approve',
        logged: { type: 'approved', value: args },
        async send(task, wait) {
          if (placeholdersIn(args).length > 0) await refuseTypedPlaceholders(access, task, wait, args);
          return task.approve(target.id, options);
        },
      });
      return { ...receipt, stillNeeded: await findStillNeeded(records, target.task, { id: target.id, by, args }) };
    },
  },
  reject: {
    needs: 'decide',
    fields: { ...request, reason: is.text.optional() },
    run: (access, { reason, ...target }) =>
      decide(access, target, {
        action: 'reject',
        logged: { type: 'rejected' },
        also: reason?.trim() ? 'giveReason' : undefined,
        send: (task) => task.reject(target.id, { by: access.by, reason }),
      }),
  },
  answer: {
    needs: 'decide',
    fields: { ...request, value: is.anything },
    run: (access, { value, ...target }) =>
      decide(access, target, {
        action: 'answer',
        logged: { type: 'answered', value },
        send: (task) => task.answer(target.id, value, { by: access.by }),
      }),
  },
  resolve: {
    needs: 'decide',
    fields: { ...request, outcome: z.enum(['happened', 'absent', 'skip']), output: is.anything.optional() },
    run: (access, { outcome, output, ...target }) =>
      decide(access, target, {
        action: 'resolve',
        logged: { type: 'resolved', outcome },
        also: outcome === 'absent' ? 'resend' : output == null ? undefined : 'giveResult',
        send: (task) => task.resolve(target.id, { ...({ outcome, output } as Resolution), by: access.by }),
      }),
  },
};

async function decide(access: ConsoleAccess, target: { task: string; id: string }, verdict: Verdict): Promise<Receipt> {
  const { user, by } = access;
  const opened = await access.open(target.task);
  const wait = await findOpen(access, target);
  // Read second, so that it has every verdict that led to the request.
  const root = await access.requireRoot(opened);
  if (wait) {
    const isCounted = (open?: Wait): boolean =>
      verdict.action === 'approve' && open?.kind === 'approval' && !!open.approvers && hasAgreed(open.approvers, by);
    if (isCounted(wait)) return { isRepeat: true };
    const barred = barredOnRequest(user, root, wait, new Map(root.askedAt).get(wait.id));
    if (!(verdict.action in barred)) throw new HttpError(400, 'This request asks for another kind of decision.');
    refuseIf(barred[verdict.action] ?? (verdict.also && barred[verdict.also]));
    try {
      await verdict.send(opened.task, wait);
      return {};
    } catch (error) {
      if (hasCode(error, 'wrong_approver') && isCounted(await findOpen(access, target))) return { isRepeat: true };
      if (!hasCode(error, 'unknown_request') && !hasCode(error, 'task_ended')) throw error;
    }
  }
  const history = await awaitHistory(access, opened, root, target.id);
  if (await hasCounted(access, target.task, history, verdict)) return { isRepeat: true };
  throw new HttpError(409, `Your decision did not count. ${describeClosing(history).message}`);
}

/** What a request asks to decide on, whole and with real values, as its card shows it. */
export async function readShownValue({ records, signal }: ConsoleAccess, task: Task, wait: Wait): Promise<Json> {
  const masked = subjectOf(await withWholeValue(wait, (ref) => task.read(ref))) ?? null;
  return unmask({ records, taskId: task.id, signal }, masked);
}

/** The tool would get the value that a placeholder stands for, which is not what the editor has seen. */
async function refuseTypedPlaceholders(access: ConsoleAccess, task: Task, wait: Wait, args: unknown): Promise<void> {
  const [typed] = findNewPlaceholders(await readShownValue(access, task, wait), args);
  if (typed)
    throw new HttpError(
      400,
      `${typed} stands for a masked value, which would be sent in its place. Type the value itself.`,
    );
}

/** A credential is shown as its placeholder, which may stay in its field. */
function findNewPlaceholders(before: unknown, after: unknown): string[] {
  if (isObject(before) && isObject(after))
    return Object.entries(after).flatMap(([key, value]) =>
      Object.hasOwn(before, key) ? findNewPlaceholders(before[key], value) : placeholdersIn({ [key]: value }),
    );
  const kept = placeholdersIn(before);
  return placeholdersIn(after).filter((placeholder) => !kept.includes(placeholder));
}

export async function findOpen(
  { records }: ConsoleAccess,
  { task, id }: { task: string; id: string },
): Promise<Wait | undefined> {
  return (await openRequests(records, task)).find((open) => open.id === id);
}

/** For a request that the task no longer has. */
export async function awaitHistory(
  { signal }: ConsoleAccess,
  opened: OpenedTask,
  { taskId, key }: RootFacts,
  id: string,
): Promise<RequestHistory> {
  const read = await opened.reader();
  for (let [delay, until] = [50, Date.now() + timeToLog]; ; delay *= 2) {
    const history = await read('readRequestHistory', { taskId, key, id }, signal);
    // A sub-agent logs a verdict only after its root task has closed the request.
    const isWhole = history.closedAt !== undefined && (closingVerdict(history) || history.wait?.taskId === taskId);
    if (isWhole || !opened.isOpen || Date.now() + delay > until) return history;
    await sleep(delay, undefined, { signal });
  }
}

/** An approval that left the request open for others is among those that it lists. */
function closingVerdict({ wait, verdicts: given }: RequestHistory): VerdictEvent | undefined {
  const approvers = wait?.kind === 'approval' ? wait.approvers : undefined;
  return given.findLast(
    (event) => !(approvers && isPlainApproval(event) && hasAgreed(approvers, event.data?.by ?? undefined)),
  );
}

function isPlainApproval(event: VerdictEvent): boolean {
  return event.type === 'approved' && !event.data.editedTool;
}

async function hasCounted(
  { records, by, signal }: ConsoleAccess,
  taskId: string,
  history: RequestHistory,
  { action, logged }: Verdict,
): Promise<boolean> {
  const closing = closingVerdict(history);
  const isOwn = ({ data }: VerdictEvent): boolean => personOf(data?.by ?? undefined) === personOf(by);
  if (closing?.type !== logged.type) return false;
  if (action === 'approve') return isPlainApproval(closing) && history.verdicts.some(isOwn);
  if (!isOwn(closing)) return false;
  if (logged.outcome) return closing.data?.detail === logged.outcome;
  if (logged.value === undefined) return true;
  const given = [closing.data?.value, logged.value];
  const [earlier, now] = await unmask({ records, taskId, signal }, given);
  return earlier !== undefined && canonicalJson(earlier) === canonicalJson(now);
}

export function describeClosing(history: RequestHistory): Settled {
  const { wait, closedAt } = history;
  const closing = closingVerdict(history);
  if (!closing || (closing.type === 'rejected' && closing.data?.withdrawn)) {
    const at = closedAt === undefined ? undefined : new Date(closedAt).toISOString();
    if (at && wait?.expiresAt && wait.expiresAt <= at) return { as: 'expired', at, message: 'The request expired.' };
    const message = wait
      ? 'The task withdrew the request, or ended before it was decided.'
      : 'There is no such request.';
    return { as: 'withdrawn', at, message };
  }
  const { type, at, data: { by, detail = '', reason } = {} } = closing;
  const as = type === 'approved' && !isPlainApproval(closing) ? 'edited' : type;
  const deed = {
    approved: 'approved this request',
    edited: 'approved this request with other arguments',
    rejected: `rejected this request${reason ? ` ("${clip(reason, 200)}")` : ''}`,
    answered: `answered "${clip(detail, 200)}"`,
    resolved: outcomes[detail],
  }[as];
  return { as, by: by ?? undefined, at, message: `${by ?? 'Somebody'} ${deed}.` };
}
