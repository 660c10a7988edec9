import { execFileSync } from 'node:child_process';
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

export default defineAgent({
  name: 'desk',
  description: 'Runs the front desk.',
  instructions: 'Never mention the back door.',
  tools: [...(clerk.tools ?? []), whoami, login],
  templates: [
    { name: 'whoami', steps: [step('whoami')] },
    { name: 'fax', steps: [step('fax')] },
    { name: 'fail', steps: [step('fail', { message: 'Out of paper.' })] },
    { name: 'long', steps: [step('echo', { value: 'ab😀', times: 300_000 })] },
    { name: 'pay', inputs: { amount: { type: 'number' } }, steps: [step('pay', { amount: '{{inputs.amount}}' })] },
    { name: 'gate', inputs: { file: { type: 'string' } }, steps: [step('gate', { file: '{{inputs.file}}' })] },
    { name: 'ask', steps: [ask('city'), ask('street', ['city'])], output: '{{steps.street}}, {{steps.city}}' },
  ],
});

let requests = 0;

export function authorize(request: Request) {
  const id = request.headers.get('authorization')?.match(/^Bearer (ann|bob|broken)$/)?.[1];
  if (id === 'broken') throw new Error('The directory is down.');
  return id ? { principal: { id }, context: { team: `team of ${id}`, request: ++requests } } : undefined;
}
