import { note } from '../../platform/terminal/output.js';
import { openTask } from '../access/session.js';
import { describeEnding } from '../output/result.js';
import { commandLine } from '../project/command-line.js';
import type { ConfigOption } from '../project/config.js';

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
