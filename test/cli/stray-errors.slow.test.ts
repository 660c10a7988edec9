import { expect, onTestFinished, test } from 'vitest';
import { createProject, step } from './project.js';

const config = `import { defineAgent, defineTool } from 'ynuo';
const careless = defineTool({
  name: 'careless',
  description: 'Leaves errors behind.',
  input: { type: 'object' },
  async run() {
    Promise.reject(new Error('never awaited'));
    setTimeout(() => { throw new Error('in a timer'); });
    await new Promise((resolve) => setTimeout(resolve, 50));
    return 'fine';
  },
});
export default defineAgent({ name: 'clerk', tools: [careless] });`;

const rejection = /unhandled rejection came from the tool \\?"careless\\?": never awaited/;
const exception = /uncaught exception came from the tool \\?"careless\\?": in a timer/;

function carelessProject() {
  const project = createProject();
  onTestFinished(project.remove);
  project.write('ynuo.config.ts', config);
  return { ...project, plan: project.write('plan.json', { steps: [step('a', 'careless')] }) };
}

test("ynuo run logs a tool's stray errors with its name, and goes on", async () => {
  const { ynuo, plan } = carelessProject();
  const { code, stdout, stderr } = await ynuo('run', '--plan', plan);
  expect({ code, stdout }).toEqual({ code: 0, stdout: 'fine\n' });
  expect(stderr).toMatch(rejection);
  expect(stderr).toMatch(exception);
});

test("ynuo worker logs a tool's stray errors with its name, and goes on", async () => {
  const { ynuo, start, plan } = carelessProject();
  const queue = ['--task-queue', `stray-${crypto.randomUUID()}`];
  const worker = start('worker', ...queue);
  await ynuo('start', '--plan', plan, ...queue);
  await worker.says(rejection);
  await worker.says(exception);
  await worker.says(/Ready/);
  worker.child.kill('SIGTERM');
  expect((await worker.ended).code).toBe(0);
});
