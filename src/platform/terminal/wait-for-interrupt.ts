import { constants } from 'node:os';
import { exit } from './output.js';

/** Resolves to the shell's exit status at the first Ctrl-C or SIGTERM. A second one ends the process at once. */
export function waitForInterrupt(): Promise<number> {
  let firstAt: number | undefined;
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM'] as const) {
      const status = 128 + constants.signals[signal];
      process.on(signal, () => {
        // npm and npx pass on a signal that the terminal has already sent, so one Ctrl-C can arrive twice.
        firstAt ??= Date.now();
        if (Date.now() - firstAt > 300) void exit(status);
        resolve(status);
      });
    }
  });
}
