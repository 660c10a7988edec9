// The tools that scenarios call, in the release that a batch starts on and in the one that a deploy brings.
import { z } from 'zod';

/** A tool's timeout in milliseconds. Each scenario has one for all its tools. */
export const timeouts = { short: 1_500, long: 15_000 };

const plain = z.object({ key: z.string(), amount: z.string(), note: z.string().optional() });
const inCents = plain.extend({
  amount: z.string().transform((amount) => Number(amount) * 100),
  currency: z.string().default('EUR'),
});
const withShipping = plain.extend({ shipping: z.boolean().default(true) });
const once = { delivery: 'at-most-once' };

/**
 * A tool is an at-least-once write with an undo, unless it says otherwise. `deployed` is what the deploy changes.
 * Those that lead to a request to a person are drawn more often, by `weight`.
 */
export const tools = {
  read: { effect: 'read' },
  read_shared: { effect: 'read', shared: true },
  read_page: { effect: 'read', untrusted: true },
  put: {},
  put_checked: { reconciles: true },
  // Only a focus draws it.
  put_cents: { input: inCents, weight: 0 },
  put_final: { final: true },
  put_shared: { shared: true, weight: 2 },
  send: { ...once, weight: 4 },
  send_checked: { ...once, reconciles: true },
  send_late: { ...once, reconciles: true, late: true },
  sign: { weight: 4, approval: () => true },
  pay: { ...once, reconciles: true, input: inCents, approval: ({ amount }) => amount > 2_000 },
  local_read: { effect: 'read', local: true },
  local_put: { local: true },
  local_send: { ...once, local: true },
  local_send_checked: { ...once, reconciles: true, local: true },
  local_sign: { approval: () => true, local: true },
  ship: { approval: () => true, deployed: { input: withShipping } },
  pack: { reconciles: true, deployed: { input: withShipping } },
  book: { ...once, deployed: { input: plain.extend({ amount: z.string().max(1) }) } },
  grant: { deployed: { approval: () => true } },
  new_put: { absent: true, deployed: { absent: false } },
  new_page: { absent: true, effect: 'read', untrusted: true, deployed: { absent: false } },
};

export const toolIn = (release, name) => ({
  input: plain,
  effect: 'write',
  delivery: 'at-least-once',
  ...tools[name],
  ...(release === 'deployed' && tools[name].deployed),
});

/** In every result of an untrusted tool, so that the scripted model can tell when it has read one. */
export const untrustedMark = 'words of a stranger';

/** In all that the other tenant says and reads. */
export const neighboursMark = 'neighbours_secret';

export const resourceName = (taskId) => `shared-${taskId}`;
export const agentName = ({ timeout, model }) => `${timeout}-${model ? 'model' : 'rules'}`;
export const helperName = (timeout) => `${timeout}-helper`;
