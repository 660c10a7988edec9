// What the worker processes serve. No tool has retries, so a repeated call shows that a death has used none.
import { defineAgent, defineTool, ToolError } from 'ynuo';

async function tell(action, args, { signal, ...context } = {}) {
  const body = JSON.stringify({ action, args, pid: process.pid, ...context });
  return (await fetch(process.env.SERVICE_URL, { method: 'POST', body, signal })).json();
}

const tool = (name, options) =>
  defineTool({
    name,
    description: `The test tool ${name}.`,
    input: { type: 'object' },
    timeout: '2m',
    retries: 0,
    delivery: 'at-least-once',
    settles: 0,
    run: (args, context) => tell('run', args, context),
    ...options,
  });

const undoable = { compensate: (args, _output, context) => tell('undo', args, context) };
const once = { delivery: 'at-most-once', ...undoable };
const reconciled = { ...once, reconcile: (args, context) => tell('lookup', args, context) };
const refusing = { effect: 'read', run: () => Promise.reject(new ToolError('Sold out.', { retryable: false })) };
const read = tool('read', { effect: 'read' });

const tools = [
  read,
  tool('write', undoable),
  tool('once', once),
  tool('reconciled', reconciled),
  tool('reconciled_soon', { ...reconciled, timeout: '6s' }),
  tool('refuse', refusing),
  tool('stubborn', {
    run(args, { signal, ...context }) {
      signal.addEventListener('abort', () => tell('aborted', args, context));
      return tell('run', args, context);
    },
  }),
  // These hooks let the service hold a worker just before a call is recorded as sent, and just after its result is.
  tool('hesitate', { ...once, approval: (args) => tell('before', args, args).then(() => false) }),
  tool('linger', {
    ...refusing,
    fallback: tool('lingering', { ...once, correctedArgs: (args) => tell('after', args, args).then(() => undefined) }),
  }),
];

const limited = tool('limited', { timeout: '10s', resource: { name: ({ pool }) => pool, limit: 2 } });
const model = { name: 'scripted', baseURL: process.env.MODEL_URL };

export default [
  defineAgent({ name: 'plain', tools }),
  ...(model.baseURL ? [defineAgent({ name: 'thinking', tools: [read], model })] : []),
  ...(process.env.WITH_RESOURCE ? [defineAgent({ name: 'limited', tools: [limited] })] : []),
];
