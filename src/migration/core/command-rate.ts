// Answers and approvals are bounded by the requests that they settle. Nothing else bounds the other commands.
import { YnuoError } from '../../core/errors.js';
import { ceilings } from '../../core/limits.js';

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
