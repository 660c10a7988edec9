// A worker that pays invoices. In the control its tools have no rules.
import { defineAgent, defineTool, ToolError } from 'ynuo';
import { serve } from '../../chaos/serve.mjs';
import { cap, tools, toolTimeout } from './workload.mjs';

async function post(path, body, { context, signal }) {
  const response = await fetch(context.url + path, { method: 'POST', body: JSON.stringify(body), signal });
  const { output, error, retryable } = await response.json();
  if (error) throw new ToolError(error, { retryable });
  return output;
}

async function write(details, toolContext) {
  const { requestId, attempt, deadline, taskId, principal, context } = toolContext;
  const call = { ...details, requestId, attempt, deadline, taskId, principal: principal.id, pid: process.pid };
  // Changes nothing. It lets a kill land between Ynuo's claim of the attempt and the write.
  await post('/begin', call, toolContext);
  return post('/write', { ...call, isDeclined: context.isDeclined }, toolContext);
}

const rules = { once: ({ invoice }) => invoice, caps: [{ ...cap, amount: ({ cents }) => cents }] };

const payTool = (tool) =>
  defineTool({
    name: tool,
    description: 'Pays an invoice.',
    input: { type: 'object' },
    timeout: toolTimeout,
    // The service refuses a write after its deadline.
    settles: 0,
    run: (args, context) => write({ tool, ...args }, context),
    compensate: ({ invoice }, { payment }, context) => write({ tool, invoice, undoes: payment }, context),
    ...(tool === 'pay' && {
      reconcile: (_args, context) => post('/outcome', { requestId: context.requestId }, context),
    }),
    ...(process.env.RACE_CONTROL ? {} : rules),
  });

const book = defineTool({
  name: 'book',
  description: 'Fails, so that its task is rolled back.',
  input: { type: 'object' },
  effect: 'read',
  run() {
    throw new ToolError('The books are closed.', { retryable: false });
  },
});

const onWaiting = (wait, context) => post('/waiting', wait, context);

await serve([defineAgent({ name: 'payables', tools: [...tools.map(payTool), book], onWaiting })]);
