import { note } from '../../platform/terminal/output.js';
import { openTask } from '../access/session.js';
import type { ConfigOption } from '../project/config.js';

export default async function resume(id: string, options: ConfigOption): Promise<void> {
  await (await openTask(id, options)).resume();
  note(`Resumed ${id}.`);
}
