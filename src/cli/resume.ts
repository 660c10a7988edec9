import type { ConfigOption } from './support/config.js';
import { openTask } from './support/session.js';
import { note } from './support/terminal.js';

export default async function resume(id: string, options: ConfigOption): Promise<void> {
  await (await openTask(id, options)).resume();
  note(`Resumed ${id}.`);
}
