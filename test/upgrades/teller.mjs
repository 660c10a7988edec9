// An agent that workers of any release can serve.
import { appendFileSync } from 'node:fs';
import { defineAgent, defineTool } from 'ynuo';

const write = (name, approval) =>
  defineTool({
    name,
    description: 'Notes its call.',
    input: { type: 'object' },
    delivery: 'at-most-once',
    approval,
    run(args, { taskId, stepId }) {
      appendFileSync(process.env.TELLER_FILE, `${JSON.stringify({ taskId, stepId, args, pid: process.pid })}\n`);
      return args;
    },
  });

export default defineAgent({ name: 'teller', tools: [write('note', false), write('pay', true)] });
