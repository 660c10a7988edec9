import { commandLine } from './support/command-line.js';
import type { ConfigOption } from './support/config.js';
import { describeEnding } from './support/result.js';
import { openTask } from './support/session.js';
import { note } from './support/terminal.js';

interface Options extends ConfigOption {
  keepWrites?: boolean;
  reason?: string;
}

/** Long enough for most tasks to end. A write in flight or a long rollback goes on without this command. */
const endingTime = 4_000;

export default async function abort(id: string, options: Options): Promise<void> {
  const task = await openTask(id, options);
  await task.abort({ rollback: !options.keepWrites, reason: options.reason });
  const { warning } = await task.status();
  if (warning) return note(`The abort is kept for the next worker. ${warning.message}`);
  const signal = AbortSignal.timeout(endingTime);
  try {
    note(describeEnding(await task.result({ signal }), { allEffects: false }));
  } catch (error) {
    if (!signal.aborted) throw error;
    note(`The task is still settling its writes. For the outcome: ${commandLine('show', id)}`);
  }
}
