// The commands with which a person settles an open request: approve, reject, answer and resolve.

import { type Fields, malformed, optionalText } from './command-fields.js';
import { applyVerdict } from './decisions/input-requests.js';
import type { TaskMachine } from './decisions/task-machine.js';
import { YnuoError } from './errors.js';
import { clip, isObject, type Json } from './json.js';
import { ceilings } from './limits.js';
import type { State } from './state.js';
import { waitingFor } from './status.js';
import type { Resolution, Wait } from './task.js';
import { type Verdict, verdictKindFor } from './work.js';

const settledBy: Record<Wait['kind'], string> = {
  approval: 'approve or reject',
  plan: 'approve or reject',
  question: 'answer',
  unknown_outcome: 'resolve',
};

/** A command that gives a person's verdict on one open request of this kind. */
export function verdictCommand(
  kind: Verdict['kind'],
  read: (fields: Fields, wait: Wait) => Verdict,
): (task: TaskMachine, fields: Fields) => () => void {
  return (task, fields) => {
    if (JSON.stringify(fields).length > ceilings.verdictChars) {
      throw malformed(
        `It is longer than ${ceilings.verdictChars} characters. Send something shorter, such as an address from which a tool can read the rest.`,
      );
    }
    const wait = findWait(task.state, kind, fields.id);
    const verdict = read(fields, wait);
    return () => applyVerdict(task, wait.id, verdict);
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

export function readApproval(fields: Fields, approved: boolean): Verdict & { kind: 'approval' } {
  return { kind: 'approval', approved, by: optionalText(fields, 'by'), reason: optionalText(fields, 'reason') };
}

export function readEdit({ args }: Fields, wait: Wait): Json | undefined {
  if (args === undefined || args === null) return undefined;
  if (wait.kind === 'plan') throw malformed('A plan has no "args". To change it, use replan.');
  if (!isObject(args)) throw malformed('"args" must be an object with all arguments of the call.');
  return args as Json;
}

export function readAnswer(fields: Fields): Verdict {
  if (fields.value === undefined) throw malformed('Send the answer as "value".');
  return { kind: 'question', value: fields.value as Json, by: optionalText(fields, 'by') };
}

export function readResolution(fields: Fields): Verdict {
  const { outcome, output } = fields;
  if (outcome !== 'happened' && outcome !== 'absent' && outcome !== 'skip') {
    throw malformed('"outcome" must be "happened" (with the result as "output"), "absent" or "skip".');
  }
  return { kind: 'unknown_outcome', resolution: { outcome, output } as Resolution, by: optionalText(fields, 'by') };
}
