// An agent whose write happens, and then takes its worker with it.
import { appendFileSync } from 'node:fs';
import { defineAgent, defineTool } from 'ynuo';

const pay = defineTool({
  name: 'pay',
  description: 'Pays.',
  input: { type: 'object' },
  delivery: 'at-most-once',
  approval: true,
  run(_, { requestId }) {
    appendFileSync(process.env.PAYMENTS_FILE, `${requestId}\n`);
    process.kill(process.pid, 'SIGKILL');
  },
});

export default defineAgent({ name: 'a', tools: [pay] });
