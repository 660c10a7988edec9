import { note } from '../../platform/terminal/output.js';
import { openTask } from '../access/session.js';
import { currentUser, soleRequest } from '../output/waits.js';
import type { ConfigOption } from '../project/config.js';

interface Options extends ConfigOption {
  by?: string;
}

export default async function approve(id: string, given: string | undefined, options: Options): Promise<void> {
  const { by = currentUser() } = options;
  const task = await openTask(id, options);
  const request = given ?? (await soleRequest(task, 'approval'));
  await task.approve(request, { by });
  note(`Approved ${request} as ${by}.`);
}
