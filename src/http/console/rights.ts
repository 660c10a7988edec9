// What a user may do to a task or a request, and the words in which they are told why not.
import { hasAgreed, permissionsAsked, personOf, whoAsked } from '../../core/approvers.js';
import type { RootFacts } from '../../core/contracts/console.js';
import { quote } from '../../core/suggest.js';
import type { Wait } from '../../core/task.js';
import type { Ability, Barred, RequestAction, TaskAction } from '../../report/console-api.js';
import { HttpError } from '../common/serving.js';
import type { ScopedUser } from './options.js';

const deeds: Record<Ability, string> = {
  view: 'use the console',
  decide: 'decide on requests',
  steer: 'pause, resume, replan or abort tasks',
  start: 'start tasks or chats',
  halt: 'halt writes or lift halts',
};

export const notBegun = 'No worker has taken this task yet. Try again once it has begun.';

export function refuseIf(reason: string | undefined): void {
  if (reason !== undefined) throw new HttpError(403, reason);
}

export function whyUnable({ can }: ScopedUser, ability: Ability): string | undefined {
  return can.includes(ability) ? undefined : `Your account may not ${deeds[ability]}.`;
}

/**
 * What a user puts into a task can reach any of its later calls, through a reference or a model. Those run with the
 * task's permissions, so the user must hold them all.
 */
function whyOutranked({ principal }: ScopedUser, root: RootFacts, deed: string): string | undefined {
  const lacking = root.permissions?.filter((name) => !principal.permissions?.includes(name)) ?? [];
  if (lacking.length === 0) return undefined;
  const names = lacking.map((name) => quote(name)).join(', ');
  return `This task acts with permissions that you lack: ${names}. Ask someone who has them to ${deed}.`;
}

/** Without `root`, the store has nothing of the task yet. */
export function barredOnTask(user: ScopedUser, root: RootFacts | undefined): Barred<TaskAction> {
  const unable = whyUnable(user, 'steer');
  const outranked = (deed: string): string | undefined => (root ? whyOutranked(user, root, deed) : notBegun);
  return {
    pause: unable,
    abort: unable,
    // An undo is a call too. A task that has not begun has nothing to undo.
    undo: unable ?? (root && outranked('undo its writes, or abort it without undoing')),
    resume: unable ?? outranked('resume it'),
    replan: unable ?? outranked('replan it'),
  };
}

export function barredOnRequest(
  user: ScopedUser,
  root: RootFacts,
  wait: Wait,
  askedAt?: number,
): Barred<RequestAction> {
  const unable = whyUnable(user, 'decide');
  const outranked = (deed: string): string | undefined => unable ?? whyOutranked(user, root, deed);
  if (wait.kind === 'question') return { answer: outranked('answer') };
  if (wait.kind === 'unknown_outcome')
    return {
      resolve: unable,
      resend: outranked('have the write sent again'),
      giveResult: outranked('give its result'),
    };
  const refusal = unable ?? whyNoApprover(user, whoAsked(root.requesters, wait, askedAt), wait);
  if (wait.kind === 'plan') return { approve: refusal, reject: unable };
  const isRepeat = wait.approvers && hasAgreed(wait.approvers, user.principal.id);
  return {
    approve: refusal ?? (isRepeat ? 'You have approved this already. It needs someone else now.' : undefined),
    edit: refusal ?? whyOutranked(user, root, 'change the arguments'),
    reject: unable,
    giveReason: outranked("give a reason, which the task's model reads, or reject without one"),
  };
}

function whyNoApprover({ principal, mayApproveOwn }: ScopedUser, requesters: string[], wait: Wait): string | undefined {
  const approvers = wait.kind === 'approval' ? wait.approvers : undefined;
  const excluded = [approvers?.except, ...(mayApproveOwn ? [] : requesters)];
  if (excluded.some((name) => personOf(name) === personOf(principal.id)))
    return 'You asked for this yourself, or put words or values into its task, so someone else must approve it.';
  const asked = approvers ? permissionsAsked(approvers) : [];
  if (asked.length === 0 || asked.some((name) => principal.permissions?.includes(name))) return undefined;
  return `An approver needs the permission ${asked.map((name) => quote(name)).join(' or ')}, which you lack.`;
}
