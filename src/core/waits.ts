import type { Json } from './json.js';
import type { Wait } from './task.js';

/** The request with its arguments or its plan in place, however large they are. */
export async function withWholeValue<W extends Wait>(wait: W, read: (ref: string) => Promise<Json>): Promise<W> {
  if (wait.kind === 'question') return wait;
  const [field, value, ref] =
    wait.kind === 'plan' ? ['plan', wait.plan, wait.planRef] : ['args', wait.args, wait.argsRef];
  return ref === undefined || value !== undefined ? wait : { ...wait, [field]: await read(ref) };
}
