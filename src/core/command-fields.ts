import { type Reason, YnuoError } from './errors.js';
import { clip, isObject } from './json.js';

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
