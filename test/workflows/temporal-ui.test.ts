import { expect, test } from 'vitest';
import { detailsOf } from '../../dist/core/details.js';
import { initialState } from '../../dist/core/state.js';
import { chain, runTask } from '../support/harness.js';
import { refusing, spy } from '../support/tools.js';

test('on a server without the search attributes a task runs, and its details show how it ended', async () => {
  const plan = chain({ id: 'look', tool: 'stock' });
  const { task, temporal } = await runTask({ tools: [spy('stock', { run: refusing('Closed.') })] }, { plan });
  await expect(temporal.workflow.count("YnuoState = 'failed'")).rejects.toThrow();
  const { currentDetails } = await temporal.workflow.getHandle(task.id).query('__temporal_workflow_metadata');
  expect(currentDetails).toContain('- **failed** look: stock, stock: Closed.');
});

test('the details of a long plan show where the work is, within what the server takes', () => {
  const steps = Array.from({ length: 10_000 }, (_, n) => ({
    step: { id: `s${n}`, instruction: '字'.repeat(500) },
    status: n < 7_000 ? 'failed' : n === 7_000 ? 'running' : 'pending',
    error: { code: 'x', message: '字'.repeat(1_500) },
  }));
  const details = detailsOf({ ...initialState({}, 0), steps });
  expect(details).toContain('- **running** s7000');
  expect(Buffer.byteLength(details)).toBeLessThan(20_000);
});
