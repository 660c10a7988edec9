// The commands with which a person settles an open request: approve, reject, answer and resolve.

import { permissionsAsked, whyNotApprover } from '../approvers.js';
import { applyVerdict } from '../decisions/input-requests.js';
import type { TaskMachine } from '../decisions/task-machine.js';
import { YnuoError } from '../errors.js';
import { clip, isObject, type Json } from '../json.js';
import { ceilings } from '../limits.js';
import type { State } from '../machine/state.js';
import { waitingFor } from '../machine/status.js';
import { type Verdict, verdictKindFor } from '../machine/work.js';
import { isText, listOf } from '../predicates.js';
import type { Resolution, Wait } from '../task.js';
import { type Fields, malformed, optionalText } from './fields.js';

type ApprovalVerdict = Verdict & { kind: 'approval' };

/** An open request holds the names of those who have agreed. */
const maxNameChars = 500;

const settledBy: Record<Wait['kind'], string> = {
  approval: 'approve or reject',
  plan: 'approve or reject',
  question: 'answer',
  unknown_outcome: 'resolve',
};

/** A command that gives a person's verdict on one open request of this kind. */
export function verdictCommand(
  kind: Verdict['kind'],
  read: (fields: Fields, wait: Wait, now: number) => Verdict,
): (task: TaskMachine, fields: Fields, now: number) => () => void {
  return (task, fields, now) => {
    if (JSON.stringify(fields).length > ceilings.verdictChars) {
      throw malformed(
        `It is longer than ${ceilings.verdictChars} characters. Send something shorter, such as an address from which a tool can read the rest.`,
      );
    }
    const wait = findWait(task.state, kind, fields.id);
    const verdict = read(fields, wait, now);
    return () => applyVerdict(task, wait.id, verdict.kind === 'approval' ? dated(verdict, task.now()) : verdict);
  };
}

function findWait(state: State, kind: Verdict['kind'], id: unknown): Wait {
  const waits = waitingFor(state);
  const wait = waits.find((open) => open.id === id);
  if (wait && verdictKindFor(wait) === kind) return wait;
  if (wait)
    throw new YnuoError('wrong_request', `The request ${id} is of the kind ${wait.kind}. Use ${settledBy[wait.kind]}.`);
  const ids = waits.slice(0, 10).map((other) => other.id);
  const open = ids.length > 0 ? `It waits for: ${ids.join(', ')}.` : 'It waits for nothing now.';
  const named = clip(JSON.stringify(id ?? null), 100);
  const [, how] = state.settled?.findLast(([settled]) => settled === id) ?? [];
  throw new YnuoError('unknown_request', `The task has no open request ${named}.${how ? ` ${how}` : ''} ${open}`);
}

function dated(verdict: ApprovalVerdict, now: number): Verdict {
  return { ...verdict, at: new Date(now).toISOString() };
}

/** A no takes no permission, so that the requester can withdraw a call too. */
export function readRejection(fields: Fields): ApprovalVerdict {
  if (!listOf(isText)(fields.permissions ?? [])) throw malformed('"permissions" must be a list of texts.');
  return { kind: 'approval', approved: false, by: optionalText(fields, 'by'), reason: optionalText(fields, 'reason') };
}

export function readApproval(fields: Fields, wait: Wait): Verdict {
  const verdict = { ...readRejection(fields), approved: true, args: readEdit(fields, wait) };
  if (wait.kind !== 'approval' || !wait.approvers) return verdict;
  const { approvers } = wait;
  const permissions = permissionsAsked(approvers).filter((name) => (fields.permissions as string[])?.includes(name));
  const refusal = whyNotApprover(approvers, { by: verdict.by, permissions, isEdit: verdict.args !== undefined });
  if (refusal) throw refusal;
  if ((verdict.by?.length ?? 0) > maxNameChars) throw malformed(`"by" is longer than ${maxNameChars} characters.`);
  return { ...verdict, permissions, escalated: approvers.escalation?.escalated };
}

function readEdit({ args }: Fields, wait: Wait): Json | undefined {
  if (args === undefined || args === null) return undefined;
  if (wait.kind === 'plan') throw malformed('A plan has no "args". To change it, use replan.');
  if (!isObject(args)) throw malformed('"args" must be an object with all arguments of the call.');
  return args as Json;
}

export function readAnswer(fields: Fields): Verdict {
  if (fields.value === undefined) throw malformed('Send the answer as "value".');
  return { kind: 'question', value: fields.value as Json, by: optionalText(fields, 'by') };
}

export function readResolution(fields: Fields, wait: Wait, now: number): Verdict {
  const { outcome, output } = fields;
  if (outcome !== 'happened' && outcome !== 'absent' && outcome !== 'skip') {
    throw malformed('"outcome" must be "happened" (with the result as "output"), "absent" or "skip".');
  }
  const settlesAt = wait.kind === 'unknown_outcome' && wait.settlesAt;
  if (outcome === 'absent' && settlesAt && now < Date.parse(settlesAt)) throw mayStillLand(settlesAt);
  return { kind: 'unknown_outcome', resolution: { outcome, output } as Resolution, by: optionalText(fields, 'by') };
}

export function mayStillLand(until: string): YnuoError {
  return new YnuoError(
    'wrong_state',
    `The write may still be running until ${until}, or land by then. Look at the other side again after that.`,
  );
}
