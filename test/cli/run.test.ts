import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../support/harness.js';
import { slowModel } from '../support/slow-model.js';
import { gate } from '../support/tools.js';
import { projectForTest, step } from './project.js';

test('a bad config, agent, plan or input gives one message and starts nothing', async () => {
  const { ynuo, write, has } = projectForTest({ embedded: true });
  const plan = write('plan.json', { steps: [step('a', 'ecko'), step('b', 'pay', { amount: 'ten' })] });
  const cases = [
    [
      ['--config', write('broken.ts', 'const a = 1;\nthrow new Error("no database");'), 'x'],
      /broken\.ts:2 .*no database/,
    ],
    [['--agent', 'clerc', 'x'], /Did you mean "clerk"/],
    [['--plan', plan], /"ecko".*amount/s],
    [['--template', 'lookup', '--input', 'code=a', '--input', 'count=many'], /wrong input: count/],
    [['--mode', 'fast', 'x'], /--mode/],
    [['a goal'], /no model.*OPENAI_API_KEY/],
  ];
  for (const [args, message] of cases) {
    const { code, stdout, stderr } = await ynuo('run', ...args);
    expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
    expect(stderr).toMatch(message);
    expect(stderr).not.toMatch(/^\s+at /m);
  }
  expect(has('.ynuo')).toBe(false);
});

test('--json prints the result alone and whole, and takes no one else’s task from a shared server', async () => {
  const { ynuo, write } = projectForTest();
  const shared = await connect();
  const theirs = await shared.ynuo.start({
    agent: 'clerk',
    template: 'lookup',
    inputs: { code: 'a' },
    taskQueue: 'ynuo',
  });
  onTestFinished(() => shared.temporal.workflow.getHandle(theirs.id).terminate());
  const plan = write('plan.json', { steps: [step('big', 'echo', { value: '{{inputs.text}}', times: 400_000 })] });

  const { code, stdout, stderr } = await ynuo('run', '--plan', plan, '--input', 'text=007\x1b\x9b', '--json');
  expect(code).toBe(0);
  const { status, output } = JSON.parse(stdout);
  expect([status, output === '007\x1b\x9b'.repeat(400_000)]).toEqual(['done', true]);
  expect(stderr).toMatch(/a tool says hello.*completed +big/s);
  expect(stderr).not.toContain(theirs.id);
  expect((await shared.temporal.workflow.getHandle(theirs.id).describe()).historyLength).toBe(2);
});

test('a screen shows the answer while the model writes it, and a draft that is voided is erased', async () => {
  const seen = gate();
  const model = await slowModel(async (say, response, request) => {
    say(request === 1 ? 'A false start ' : 'The real answer.');
    if (request === 1) await seen.opened.then(() => response.destroy());
  });
  const { startOnScreen, write } = projectForTest();
  write('ynuo.config.ts', `export default ${JSON.stringify({ name: 'writer', model })};`);
  const { child, ended } = startOnScreen('run', 'Say something.', '--mode', 'direct');
  child.stdout.once('data', seen.open);
  expect(await ended).toMatchObject({ code: 0, stdout: 'A false start\r\x1b[JThe real answer.\n' });
});
