import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { runTask } from '../support/harness.js';
import { spy, writeSpy } from '../support/tools.js';

test('a write that blocks the event loop past the liveness runs once, and so does one beside it', async () => {
  const slow = (_, { signal }) => sleep(3_000, 'done', { signal });
  const blocking = writeSpy('blocking', {
    timeout: '1m',
    async run(args, context) {
      await sleep(200);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 6_000);
      return slow(args, context);
    },
  });
  const beside = writeSpy('beside', { timeout: '1m', run: (_, { signal }) => sleep(9_000, 'done', { signal }) });
  const steps = ['beside', 'blocking'].map((id) => ({ id, tool: id }));
  const { result } = await runTask({ tools: [blocking, beside] }, { plan: { steps } });
  expect([result.status, blocking.calls.length, beside.calls.length]).toEqual(['done', 1, 1]);
});

test('2,500 independent steps run under a limit of 2,500 at once', { timeout: 300_000 }, async () => {
  const echo = spy('echo');
  const steps = Array.from({ length: 2_500 }, (_, n) => ({ id: `s${n}`, tool: 'echo' }));
  const { result } = await runTask({ tools: [echo] }, { plan: { steps }, limits: { maxParallelTools: 2_500 } });
  expect([result.status, new Set(echo.calls.map(({ stepId }) => stepId)).size]).toEqual(['done', 2_500]);
});
