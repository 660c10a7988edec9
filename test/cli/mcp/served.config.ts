import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineAgent, defineTool } from 'ynuo';
import { z } from 'zod';
import clerk from './ynuo.config.ts';

const whoami = defineTool({
  name: 'whoami',
  description: 'Says whom the task acts for, and makes a noise.',
  effect: 'read',
  input: z.object({}),
  run(_, { principal, context }) {
    execFileSync('echo', ['a program says hello'], { stdio: 'inherit' });
    return { principal, team: context.team };
  },
});

const login = defineTool({
  name: 'login',
  description: 'Returns a password.',
  effect: 'read',
  input: z.object({}),
  run: () => ({ password: 'tr0ub4dor-and-3' }),
});

const step = (tool: string, args = {}) => ({ id: tool, tool, args });
const ask = (id: string, requires: string[] = []) => ({ id, wait: { question: `Which ${id}?` }, requires });

const watch = defineTool({
  name: 'watch',
  description: 'Returns once a file exists.',
  effect: 'read',
  timeout: '2 minutes',
  input: z.object({ file: z.string() }),
  async run({ file }, { signal, progress }) {
    progress?.({ found: 0 });
    while (!existsSync(file)) await sleep(50, undefined, { signal });
    return 'opened';
  },
});

const board = defineAgent({
  name: 'board',
  approvePlan: true,
  tools: clerk.tools,
  templates: [{ name: 'pay', steps: [step('pay', { amount: 1 })] }],
});

const desk = defineAgent({
  name: 'desk',
  description: 'Runs the front desk.',
  instructions: 'Never mention the back door.',
  tools: [...(clerk.tools ?? []), whoami, login, watch],
  templates: [
    { name: 'whoami', steps: [step('whoami')] },
    { name: 'fax', steps: [step('fax')] },
    { name: 'fail', steps: [step('fail', { message: 'Out of paper.' })] },
    { name: 'long', steps: [step('echo', { value: 'ab😀', times: 300_000 })] },
    { name: 'pay', inputs: { amount: { type: 'number' } }, steps: [step('pay', { amount: '{{inputs.amount}}' })] },
    { name: 'gate', inputs: { file: { type: 'string' } }, steps: [step('watch', { file: '{{inputs.file}}' })] },
    { name: 'ask', steps: [ask('city'), ask('street', ['city'])], output: '{{steps.street}}, {{steps.city}}' },
  ],
});

export default [desk, board];

export function authorize(request: Request) {
  const id = request.headers.get('authorization')?.match(/^Bearer (ann|bob|broken)(-moved)?$/)?.[1];
  const hasMoved = request.headers.get('authorization')?.endsWith('-moved');
  if (id === 'broken') throw new Error('The directory is down.');
  return id ? { principal: { id }, context: { team: hasMoved ? 'another team' : `team of ${id}` } } : undefined;
}
