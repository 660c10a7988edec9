import { YnuoError } from '../../core/errors.js';
import { note } from '../../platform/terminal/output.js';
import { openTask } from '../access/session.js';
import { readValue } from '../arguments/values.js';
import { currentUser, requestAndValue, soleRequest } from '../output/waits.js';
import type { ConfigOption } from '../project/config.js';

interface Options extends ConfigOption {
  by?: string;
}

export default async function answer(
  id: string,
  first: string | undefined,
  second: string | undefined,
  options: Options,
): Promise<void> {
  const [given, text] = requestAndValue('answer', first, second);
  const task = await openTask(id, options);
  const request = given ?? (await soleRequest(task, 'question'));
  if (text === request) throw new YnuoError('bad_usage', `${request} is the question's ID. Put the answer after it.`);
  await task.answer(request, readValue(text), { by: options.by ?? currentUser() });
  note(`Answered ${request}.`);
}
