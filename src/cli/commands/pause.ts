import { note } from '../../platform/terminal/output.js';
import { openTask } from '../access/session.js';
import type { ConfigOption } from '../project/config.js';

export default async function pause(id: string, options: ConfigOption): Promise<void> {
  await (await openTask(id, options)).pause();
  note(`Paused ${id}. Calls in flight will finish.`);
}
