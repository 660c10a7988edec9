import { expect, test, vi } from 'vitest';
import { read, readsUntil, runTask } from './run-task.js';
import { page, tokensSent, tool } from './support.js';

// Hundreds of rounds through a real server take minutes on a busy machine.
vi.setConfig({ testTimeout: 600_000 });

test('history grows with the number of calls, and not with its square or their results', async () => {
  const tools = [tool('read', ({ n }) => page(n).padEnd(5_000, '.'))];
  const [short, long] = await Promise.all(
    [25, 100].map((rounds) => runTask(readsUntil(rounds), { tools, limits: { maxReactSteps: 101 } })),
  );
  expect(long.result.status).toBe('done');
  expect(long.historySize).toBeGreaterThan(short.historySize * 3);
  expect(long.historySize).toBeLessThan(short.historySize * 4.2);
  expect(long.historySize).toBeLessThan(100 * 5_000);
});

test('200 rounds of 4 KB results stay inside a 16k window, with the goal in every request', async () => {
  const limits = { maxReactSteps: 201 };
  const { result, requests } = await runTask(readsUntil(200), { tools: [read], window: 16_000, limits });
  expect(result).toMatchObject({ status: 'done', usage: { modelCalls: 201 } });
  expect(page(0).length).toBeGreaterThan(4_000);
  expect(Math.max(...requests.map(tokensSent))).toBeLessThan(16_000 * 0.65);
  for (const [round, { text }] of requests.entries()) {
    expect(text).toContain('Count the stock');
    if (round > 0) expect(text).toContain(page(round - 1));
  }
});
