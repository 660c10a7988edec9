import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';

const root = fileURLToPath(new URL('../..', import.meta.url));

test.each(['SIGINT', 'SIGTERM'])('%s ends a program that waits for a result, and removes its data', async (signal) => {
  const program = `
    import { defineAgent } from 'ynuo';
    import { createTestEnvironment } from 'ynuo/testing';
    const { client, home } = await createTestEnvironment({ agents: [defineAgent({ name: 'idle' })] });
    const task = await client.start({ plan: { steps: [{ id: 'nap', wait: '1h' }] } });
    console.log(home);
    await task.result();`;
  const child = spawn(process.execPath, ['--input-type=module', '--eval', program], { cwd: root });
  onTestFinished(() => child.kill('SIGKILL'));
  const home = String(await once(child.stdout, 'data')).trim();
  expect(existsSync(home)).toBe(true);
  child.kill(signal);
  expect(await once(child, 'exit')).not.toEqual([0, null]);
  expect(existsSync(home)).toBe(false);
});
