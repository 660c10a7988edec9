import { messageOf } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import { scrub } from '../../platform/redaction/scrub.js';
import { runningUserCode } from '../../platform/user-code.js';

/**
 * Keeps one tool's stray promise or timer from ending a process that serves many tasks. Only a command may do this:
 * the process of a program that calls `createWorker` is its author's.
 */
export function surviveStrayErrors(log: (message: string) => void): void {
  const report = (what: string, error: unknown): void => {
    const origin = runningUserCode() ?? 'code outside any tool call';
    log(clip(scrub(`${what} came from ${origin}: ${messageOf(error)}`), 2_000));
  };
  process.on('unhandledRejection', (error) => report('An unhandled rejection', error));
  process.on('uncaughtException', (error) => {
    report('An uncaught exception', error);
    // It may have broken off the worker's own code, which then can't be trusted. Another worker takes the tasks up.
    if (runningUserCode() === undefined) process.exit(1);
  });
}
