// Who may approve a call whose rule names its approvers, and when they are enough.
import type { Quorum } from './contracts/calls.js';
import type { Requester } from './contracts/console.js';
import { YnuoError } from './errors.js';
import { quote } from './suggest.js';
import type { Approval, Approvers, Wait } from './task.js';

/** Two spellings of one name must not pass for two people. */
export function personOf(name: string | undefined): string | undefined {
  return name?.normalize('NFKC').trim().toLowerCase();
}

/** The approvals that count toward a quorum, one for each person. */
export function countedFor({ permission, except, escalate }: Quorum, approvals: Approval[]): Approval[] {
  const isEntitled = ({ permissions = [], escalated }: Approval): boolean =>
    permission === undefined ||
    permissions.includes(permission) ||
    (escalated === true && permissions.some((held) => held === escalate?.permission));
  const counted = approvals.filter((one) => one.by && personOf(one.by) !== personOf(except) && isEntitled(one));
  return [...new Map(counted.map((one) => [personOf(one.by), one])).values()];
}

export function openApprovers(quorum: Quorum, earlier: Approval[], now: number): Approvers {
  const { escalate, ...demand } = quorum;
  const escalation = escalate && { at: new Date(now + escalate.after).toISOString(), permission: escalate.permission };
  return { ...demand, escalation, agreed: countedFor(quorum, earlier) };
}

/** The permissions of which an approver must hold one. */
export function permissionsAsked({ permission, escalation }: Approvers): string[] {
  if (permission === undefined) return [];
  return escalation?.escalated && escalation.permission ? [permission, escalation.permission] : [permission];
}

export function hasAgreed({ agreed }: Approvers, by: string | undefined): boolean {
  return agreed.some((one) => personOf(one.by) === personOf(by));
}

/** Who has had a hand in this call or plan. One that the store doesn't have yet is the latest. */
export function whoAsked(requesters: Requester[], wait: Wait, askedAt = Number.POSITIVE_INFINITY): string[] {
  if (wait.kind !== 'approval' && wait.kind !== 'plan') return [];
  // An edited call is asked about again with its last editor's approval, whereas a new call begins with none.
  const isSameCall = ({ edited }: Requester): boolean =>
    wait.kind === 'approval' &&
    Boolean(wait.approvers?.agreed.length) &&
    edited?.taskId === wait.taskId &&
    edited.stepId === wait.stepId &&
    edited.tool === wait.tool;
  return requesters.filter((one) => (one.since ?? 0) <= askedAt && !isSameCall(one)).map(({ by }) => by);
}

/** Why this person can't approve the request as it stands. An edit is a new approval, of other values. */
export function whyNotApprover(
  approvers: Approvers,
  { by, permissions = [], isEdit }: { by?: string; permissions?: string[]; isEdit?: boolean },
): YnuoError | undefined {
  const refusal = (message: string): YnuoError => new YnuoError('wrong_approver', message);
  const asked = permissionsAsked(approvers);
  if (by === undefined || !personOf(by)) return refusal('This request needs to know who approves. Give that as "by".');
  if (personOf(by) === personOf(approvers.except))
    return refusal(`${quote(by)} asked for this task, so someone else must approve the call.`);
  if (asked.length > 0 && !asked.some((name) => permissions.includes(name)))
    return refusal(
      `An approver needs the permission ${asked.map(quote).join(' or ')}, and it is not among the "permissions" of ${quote(by)}.`,
    );
  if (!isEdit && hasAgreed(approvers, by)) return refusal(`${quote(by)} has approved already. It takes someone else.`);
  return undefined;
}

/** Who has agreed and who may still, in a sentence or two. */
export function describeApprovers(approvers: Approvers): string {
  const { count, agreed, except, escalation } = approvers;
  const left = count - agreed.length;
  const asked = permissionsAsked(approvers);
  const who = [
    `${left}${agreed.length > 0 ? ' more' : ''} ${left === 1 ? 'person' : 'people'}`,
    ...(asked.length > 0 ? [`with the permission ${asked.join(' or ')}`] : []),
  ].join(' ');
  return [
    agreed.length > 0 && `Approved by ${agreed.map(({ by }) => by).join(' and ')}.`,
    `It needs ${who}${except === undefined ? '' : `, other than ${except}`}.`,
    escalation && !escalation.escalated && `It is escalated at ${escalation.at}.`,
  ]
    .filter(Boolean)
    .join(' ');
}
