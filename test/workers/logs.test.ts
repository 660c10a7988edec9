import { MockActivityEnvironment } from '@temporalio/testing';
import { DefaultLogger } from '@temporalio/worker';
import { afterEach, expect, test, vi } from 'vitest';
import { defineAgent } from '../../src/define/agents/define-agent.js';
import { logLevel } from '../../src/workers/settings.js';
import { createLogger } from '../../src/workers/telemetry.js';
import { taskContextFor } from '../support/task-context.js';

const { isTTY } = process.stderr;

afterEach(() => {
  process.stderr.isTTY = isTTY;
  vi.unstubAllEnvs();
});

async function written(use, { terminal }) {
  process.stderr.isTTY = terminal;
  const logger = await createLogger('INFO');
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  use(logger);
  const lines = write.mock.calls.map(([line]) => line);
  write.mockRestore();
  return lines;
}

test('a terminal gets one readable line for each entry of the level, with control characters as text', async () => {
  const lines = await written(
    (logger) => {
      logger.debug('Too fine');
      logger.warn('Down\nfake\x1b[2J', { event: 'tool_result', taskId: 'a b\u009b', stepId: 'look', activityId: '2' });
    },
    { terminal: true },
  );
  expect(lines.map((line) => line.slice(9))).toEqual([
    'WARN  Down\\nfake\\u001b[2J  taskId="a b\\u009b"  stepId=look\n',
  ]);
});

test('credentials are blanked in messages, fields and errors, and any value can be logged', async () => {
  vi.stubEnv('SHOP_TOKEN', 'plainlooking-7f3a9c');
  const error = new Error('Refused', { cause: new Error('for plainlooking-7f3a9c') });
  const loop = { password: 'hunter22', count: 1n, key: Buffer.from('codec') };
  loop.loop = loop;
  const [line] = await written((logger) => logger.error('Sent plainlooking-7f3a9c', { error, loop, level: 3 }), {
    terminal: false,
  });
  expect(line).not.toMatch(/plainlooking|hunter22/);
  expect(JSON.parse(line)).toMatchObject({
    level: 'error',
    msg: 'Sent [REDACTED]',
    error: { message: 'Refused', cause: { message: 'for [REDACTED]' } },
    loop: { count: '1', key: '[5 bytes]' },
  });
});

test('entries that a retried activity carries again are published once', async () => {
  const task = await taskContextFor(defineAgent({ name: 'a' }));
  const messages = [];
  const logger = new DefaultLogger('INFO', ({ message }) => messages.push(message));
  const entry = (to) => ({ key: to, type: 'state', message: to, data: { to } });
  await new MockActivityEnvironment(undefined, { logger }).run(async () => {
    await task.log(entry('running'));
    await task.log(entry('running'), entry('done'));
    await task.log(entry('running'), entry('done'));
  });
  expect(messages).toEqual(['running', 'done']);
});

test('an unknown level is refused with the known ones', () => {
  vi.stubEnv('YNUO_LOG_LEVEL', 'loud');
  expect(logLevel).toThrow('YNUO_LOG_LEVEL is "loud". Set it to trace, debug, info, warn or error.');
});
