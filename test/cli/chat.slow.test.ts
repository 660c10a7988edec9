import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scriptedModel } from 'ynuo/testing';
import { eventually } from '../support/harness.js';
import { root } from '../support/manual.js';
import { temporalAddress } from '../support/temporal-address.js';

test('chat takes piped lines in turn, resumes at an open approval, and hears a line in mid-task', async () => {
  const held = new AbortController();
  let isHolding = false;
  const model = await scriptedModel(async ({ text, body }) => {
    if (text.includes('Make it short')) return 'Short.';
    if (text.includes('Tell a story')) {
      isHolding = true;
      await once(held.signal, 'abort');
      return 'Once upon a time.';
    }
    if (!text.includes('Refund the teapot')) return 'Good day.';
    if (body.messages.at(-1).role === 'tool') return text.includes('receipt') ? 'Refunded.' : 'Not refunded.';
    return { toolCalls: [{ name: 'refund_order', args: { orderId: '1040', amount: 48 } }] };
  });
  const cwd = mkdtempSync(join(tmpdir(), 'ynuo-chat-'));
  onTestFinished(async () => {
    held.abort();
    await model.close();
    rmSync(cwd, { recursive: true, force: true, maxRetries: 5 });
  });

  function chat() {
    const config = join(root, 'examples/support-desk/ynuo.config.ts');
    const args = ['chat', '--config', config, '--mode', 'react', '--session', cwd];
    const settings = {
      TEMPORAL_ADDRESS: temporalAddress(),
      OPENAI_BASE_URL: model.url,
      YNUO_MODEL: 'scripted',
    };
    const child = spawn(process.execPath, [join(root, 'dist/cli/main.js'), ...args], {
      cwd,
      env: { ...process.env, ...settings },
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name].setEncoding('utf8').on('data', (text) => {
        output[name] += text;
      });
    }
    return { stdin: child.stdin, output, ended: once(child, 'close').then(([code]) => ({ code, ...output })) };
  }

  const first = chat();
  first.stdin.end('Hello\n\nRefund the teapot\n');
  expect(await first.ended).toEqual({
    code: 1,
    stdout: 'Good day.\n',
    stderr: expect.stringMatching(/needs approval to call refund_order.*"amount": 48.*still waiting/s),
  });

  const second = chat();
  second.stdin.write('yes\n');
  await eventually(() => second.output.stdout !== '');
  second.stdin.write('Tell a story\n');
  await eventually(() => isHolding);
  second.stdin.end('Make it short\n');
  await eventually(() => second.output.stderr.includes('Passed on'));
  held.abort();
  expect(await second.ended).toEqual({
    code: 0,
    stdout: 'Refunded.\nShort.\n',
    stderr: expect.stringContaining('> Hello\nGood day.\n> Refund the teapot'),
  });
});
