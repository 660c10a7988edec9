// Commands come from any client in any language, so nothing about their shape is taken on trust.
import { checkRate } from './command-rate.js';
import { YnuoError } from './errors.js';
import { clip, isObject, type Json } from './json.js';
import { ceilings } from './limits.js';
import type { State } from './state.js';
import { waitingFor } from './status.js';
import type { Resolution, Wait } from './task.js';
import type { Verdict } from './work.js';

export const commandNames = ['replan', 'pause', 'resume', 'abort', 'approve', 'reject', 'answer', 'resolve'] as const;
export type CommandName = (typeof commandNames)[number];

export type Command =
  | { name: 'replan'; reason: string; plan?: unknown }
  | { name: 'pause' | 'resume' }
  | { name: 'abort'; reason: string; rollback: boolean }
  | { name: 'verdict'; id: string; verdict: Verdict };

type Fields = Record<string, unknown>;

const kindSettledBy = {
  approve: 'approval',
  reject: 'approval',
  answer: 'question',
  resolve: 'unknown_outcome',
} as const;
const commandFor: Record<Wait['kind'], string> = {
  approval: 'approve or reject',
  question: 'answer',
  unknown_outcome: 'resolve',
};

export function isRated(name: string): boolean {
  return name === 'replan' || name === 'pause' || name === 'resume';
}

/** Reads a command's arguments, and refuses one that is malformed or doesn't fit the task's state. */
export function readCommand(state: State, name: CommandName, args: unknown[], now: number): Command {
  // A task that is ending may still be waiting for a write, or undoing what its owner would keep.
  if (state.ending && name !== 'abort')
    throw new YnuoError('task_ended', `The task is ending as ${state.ending.status}, and takes no more commands.`);
  if (isRated(name)) checkRate(state.commandRate, now);
  const fields = fieldsOf(name, args);
  if (name === 'replan') return readReplan(state, fields);
  if (name === 'abort') return readAbort(fields);
  if (name === 'pause' && state.paused)
    throw new YnuoError('wrong_state', 'The task is already paused. Use resume to let it go on.');
  if (name === 'resume' && !state.paused)
    throw new YnuoError('wrong_state', `The task is ${state.lifecycle}, not paused, so there is nothing to resume.`);
  if (name === 'pause' || name === 'resume') return { name };
  if (JSON.stringify(fields).length > ceilings.verdictChars) {
    throw malformed(
      `It is longer than ${ceilings.verdictChars} characters. Send something shorter, such as an address from which a tool can read the rest.`,
    );
  }
  return { name: 'verdict', id: findWait(state, name, fields.id).id, verdict: readVerdict(name, fields) };
}

/** Takes one object, as the UI sends it, or the arguments of the client's method of the same name. */
function fieldsOf(name: CommandName, [first, second]: unknown[]): Fields {
  if (isObject(first)) return first;
  if (first === undefined || first === null) return {};
  if (typeof first !== 'string') throw malformed('Its argument must be an object.');
  if (name === 'replan' || name === 'abort') return { reason: first };
  if (name === 'answer') return { id: first, value: second };
  return { ...(isObject(second) ? second : { outcome: second }), id: first };
}

function malformed(problem: string): YnuoError {
  return new YnuoError('invalid_command', problem);
}

function optionalText(fields: Fields, key: string): string | undefined {
  const value = fields[key] ?? undefined;
  if (value !== undefined && typeof value !== 'string') throw malformed(`"${key}" must be text.`);
  return value?.trim() ? clip(value, 4_000) : undefined;
}

function readReplan(state: State, fields: Fields): Command {
  const reason = optionalText(fields, 'reason');
  const plan = fields.plan ?? undefined;
  if (plan !== undefined && !isObject(plan)) throw malformed('"plan" must be an object with "steps".');
  if (!reason && !plan)
    throw malformed('Send { "reason": "what should change" }, with "plan" if you bring the new steps.');
  if (
    state.replans.length >= ceilings.queuedReplans ||
    JSON.stringify([state.replans, plan]).length > ceilings.queuedPlanChars
  ) {
    throw new YnuoError(
      'too_many_replans',
      `At most ${ceilings.queuedReplans} replans, of ${ceilings.queuedPlanChars} characters together, can wait for a step boundary. Send fewer or smaller ones.`,
    );
  }
  return { name: 'replan', reason: reason ?? 'The caller sent a new plan.', plan };
}

function readAbort(fields: Fields): Command {
  const rollback = fields.rollback ?? true;
  if (typeof rollback !== 'boolean') throw malformed('"rollback" must be true or false.');
  return { name: 'abort', reason: optionalText(fields, 'reason') ?? 'The task was aborted.', rollback };
}

function findWait(state: State, name: keyof typeof kindSettledBy, id: unknown): Wait {
  const waits = waitingFor(state);
  const wait = waits.find((open) => open.id === id);
  if (!wait) {
    const open =
      waits.length > 0
        ? `It waits for: ${waits
            .slice(0, 10)
            .map((other) => other.id)
            .join(', ')}.`
        : 'It waits for nothing now.';
    throw new YnuoError(
      'unknown_request',
      `The task has no open request ${clip(JSON.stringify(id ?? null), 100)}. ${open}`,
    );
  }
  if (wait.kind !== kindSettledBy[name]) {
    throw new YnuoError(
      'wrong_request',
      `The request ${wait.id} is of the kind ${wait.kind}. Use ${commandFor[wait.kind]}.`,
    );
  }
  return wait;
}

function readVerdict(name: keyof typeof kindSettledBy, fields: Fields): Verdict {
  const by = optionalText(fields, 'by');
  if (name === 'approve' || name === 'reject') {
    return { kind: 'approval', approved: name === 'approve', by, reason: optionalText(fields, 'reason') };
  }
  if (name === 'answer') {
    if (fields.value === undefined) throw malformed('Send the answer as "value".');
    return { kind: 'question', value: fields.value as Json, by };
  }
  const { outcome, output } = fields;
  if (outcome !== 'happened' && outcome !== 'absent' && outcome !== 'skip') {
    throw malformed('"outcome" must be "happened" (with the result as "output"), "absent" or "skip".');
  }
  return { kind: 'unknown_outcome', resolution: { outcome, output } as Resolution, by };
}
