import type { ConfigOption } from './support/config.js';
import { openTask } from './support/session.js';
import { note } from './support/terminal.js';
import { currentUser, soleRequest } from './support/waits.js';

interface Options extends ConfigOption {
  by?: string;
  reason?: string;
}

export default async function reject(id: string, given: string | undefined, options: Options): Promise<void> {
  const { by = currentUser(), reason } = options;
  const task = await openTask(id, options);
  const request = given ?? (await soleRequest(task, 'approval'));
  await task.reject(request, { by, reason });
  note(`Rejected ${request} as ${by}.`);
}
