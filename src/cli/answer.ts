import { YnuoError } from '../core/errors.js';
import type { ConfigOption } from './support/config.js';
import { openTask } from './support/session.js';
import { note } from './support/terminal.js';
import { readValue } from './support/values.js';
import { currentUser, requestAndValue, soleRequest } from './support/waits.js';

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
