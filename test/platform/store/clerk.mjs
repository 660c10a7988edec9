import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineAgent, defineTool } from 'ynuo';

const file = (name) => join(process.env.CLERK_FOLDER, name);

/** A write that may be sent once only, and that ends when the file `until` exists. */
const write = defineTool({
  name: 'write',
  description: 'Notes its call.',
  input: { type: 'object' },
  delivery: 'at-most-once',
  retries: 0,
  timeout: '2m',
  unmask: true,
  async run({ until, text }, { stepId }) {
    appendFileSync(file(stepId), `${process.pid}\n`);
    while (until && !existsSync(file(until))) await sleep(20);
    appendFileSync(file(`${stepId}.ended`), text);
    return text;
  },
});

export default defineAgent({ name: 'clerk', tools: [write], redact: { personal: true } });
