// An agent whose write says in a file that it was called, and ends once the file says "open".
import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineAgent, defineTool } from 'ynuo';

const pay = defineTool({
  name: 'pay',
  description: 'Pays.',
  input: { type: 'object' },
  delivery: 'at-most-once',
  async run({ gate }) {
    if (readFileSync(gate, 'utf8') === '') writeFileSync(gate, 'called');
    while (readFileSync(gate, 'utf8') !== 'open') await sleep(20);
  },
});

export default defineAgent({ name: 'a', tools: [pay] });
