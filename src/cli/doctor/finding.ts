import { messageOf } from '../../core/errors.js';

export interface Outcome {
  /** With a warning, tasks can still run. */
  status: 'ok' | 'warning' | 'failed' | 'skipped';
  /** What was found, and for a warning or a failure what to change. */
  message: string;
}

export interface Finding extends Outcome {
  check: string;
}

export const ok = (message: string): Outcome => ({ status: 'ok', message });
export const warning = (message: string): Outcome => ({ status: 'warning', message });
export const failed = (message: string): Outcome => ({ status: 'failed', message });
export const skipped = (message: string): Outcome => ({ status: 'skipped', message });

/** Never rejects, so that one failure hides no other. Ynuo's errors already name their remedy. */
export async function runCheck(check: string, run: () => Outcome | Promise<Outcome>): Promise<Finding> {
  try {
    return { check, ...(await run()) };
  } catch (error) {
    return { check, ...failed(messageOf(error)) };
  }
}
