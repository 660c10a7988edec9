import { setTimeout as sleep } from 'node:timers/promises';

/** Tries again while the server or the workers are down. */
export async function outwait(call, signal) {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (signal.aborted || /^invalid|not_confirmed/.test(error.code)) throw error;
      await sleep(250);
    }
  }
}
