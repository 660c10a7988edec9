import { type Reason, YnuoError } from '../errors.js';
import { clip, isObject } from '../json.js';
import { ceilings } from '../limits.js';

export type Fields = Record<string, unknown>;

export function malformed(problem: string): YnuoError {
  return new YnuoError('invalid_command', problem);
}

export function optionalText(fields: Fields, key: string): string | undefined {
  const value = fields[key] ?? undefined;
  if (value !== undefined && typeof value !== 'string') throw malformed(`"${key}" must be text.`);
  return value?.trim() ? clip(value, 4_000) : undefined;
}

/** A client that gives up on an update must know that it won't take effect later, so it says until when it may. */
export function refusalIfExpired([, options]: unknown[], now: number): Reason | undefined {
  const notAfter = isObject(options) ? options.notAfter : undefined;
  if (typeof notAfter !== 'number' || now <= notAfter) return undefined;
  return { code: 'expired', message: 'No worker took the command in time. Send it again.' };
}

export const verdictCommands = ['approve', 'reject', 'answer', 'resolve'];

/** Ynuo's client names the sender in a second argument, since a run that has yet to be handed over refuses the field. */
export function argumentsOf(name: string, argument: object, options: object = {}): object[] {
  const { by, ...fields } = argument as Fields;
  if (by !== undefined && !verdictCommands.includes(name)) return [fields, { ...options, by }];
  return Object.keys(options).length > 0 ? [argument, options] : [argument];
}

export function senderOf(fields: Fields, [first, options]: unknown[]): string | undefined {
  return optionalText(fields, 'by') ?? (isObject(first) && isObject(options) ? optionalText(options, 'by') : undefined);
}

// Answers and approvals are bounded by the requests that they settle. Nothing else bounds the other commands.

/** The commands of the minute that began at `since`. */
export interface CommandRate {
  since: number;
  count: number;
}

const minute = 60_000;

export function withCommand(rate: CommandRate | undefined, now: number): CommandRate {
  return rate && now - rate.since < minute ? { since: rate.since, count: rate.count + 1 } : { since: now, count: 1 };
}

export function checkRate(rate: CommandRate | undefined, now: number): void {
  if (withCommand(rate, now).count <= ceilings.commandsPerMinute) return;
  throw new YnuoError(
    'too_many_commands',
    `A task takes at most ${ceilings.commandsPerMinute} messages, replans, pauses and resumes a minute. Send fewer, or wait.`,
  );
}
