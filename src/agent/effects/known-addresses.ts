// An address can carry data away, so one that a stranger may have shaped opens unasked only if nobody made it up.
import type { Value } from '../../core/contracts/values.js';
import { isObject, textsIn } from '../../core/json.js';
import type { TaskContext } from '../../runtime/task-context.js';
import type { PreparedCall } from './prepare-call.js';

const addressCharacter = /[\p{L}\p{N}_~%=&?/@+-]/u;

/** The scheme, the fragment and a last slash say nothing to the site. */
function essenceOf(address: string): string {
  return address
    .trim()
    .replace(/^https?:\/\/|#.*$/gi, '')
    .replace(/\/$/, '');
}

function standsIn(value: unknown, address: string): boolean {
  return textsIn(value).some((text) => {
    for (let at = text.indexOf(address); at >= 0; at = text.indexOf(address, at + 1)) {
      const before = text.slice(Math.max(at - 3, 0), at);
      const [next = ' '] = text.slice(at + address.length, at + address.length + 3).replace(/^\/?[.?]?/, '');
      if ((before === '://' || !/[\w./-]$/.test(before)) && !addressCharacter.test(next)) return true;
    }
    return false;
  });
}

/** Whether the call has such an address, which stood whole neither in the request nor in a result. */
export async function hasMadeUpAddress(task: TaskContext, { tool, stated, intent }: PreparedCall): Promise<boolean> {
  const given = tool.address && isObject(stated) ? stated[tool.address] : undefined;
  const isShaped = intent.origins?.some(({ argument, untrusted }) => untrusted && argument === tool.address);
  if (typeof given !== 'string' || !isShaped) return false;
  const { store, redactor } = task;
  const address = essenceOf(await redactor.mask(given));
  // A sub-agent's goal is a model's words.
  const { goal, inputs, root, history } = await task.rootRecord();
  const said = (await store.messages.ofTask(root)).filter(({ role }) => role === 'user').map(({ text }) => text);
  const asked = history?.flatMap((turn) => turn.split('\n').filter((line) => line.startsWith('Asked: ')));
  if (!address || standsIn(await redactor.mask([goal, inputs, said, asked ?? []]), address)) return false;
  const has = async (value?: Value): Promise<boolean> =>
    value !== undefined && standsIn(await task.load(value), address);
  for (const call of (await store.ledger.list(root, '', ['read', 'write'], ['done'])).reverse()) {
    // A tool may only have repeated what a model gave it. An address that has been opened holds no more news.
    if (await has(call.args)) {
      if (call.tool === tool.name) return false;
    } else if (await has(call.output)) return false;
  }
  return true;
}
