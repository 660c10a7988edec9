import { expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { closeTask } from '../../../src/agent/task/close-task.js';
import { rerunSource } from '../../../src/agent/task/rerun.js';
import { unsentCall } from '../../../src/platform/store/effects/ledger.js';
import { statuses } from '../../support/harness.js';
import { taskContextFor } from '../../support/task-context.js';
import { spy, writeSpy } from '../../support/tools.js';

const agent = defineAgent({ name: 'a', tools: [spy('find'), writeSpy('pay')] });

test('calls that only the ledger knows of decide the steps of an aborted task, and a rerun reuses them', async () => {
  const task = await taskContextFor(agent);
  const { store, record } = task;
  const calls = {
    found: { tool: 'find', effect: 'read' },
    paid: {},
    undone: { state: 'undone' },
    doubtful: { state: 'unknown' },
    refused: { reason: { code: 'check_failed', message: 'No.' } },
    dropped: { tool: 'find', effect: 'read', runId: '' },
  };
  for (const [id, call] of Object.entries(calls)) {
    const made = { requestId: id, stepId: id, fingerprint: id, path: '', runId: 'run', args: { inline: {} } };
    const outcome = { tool: 'pay', effect: 'write', state: 'done', output: { inline: id }, ...call };
    await store.ledger.save(record, { ...unsentCall, ...made, ...outcome }, { type: 'tool_outcome', message: id });
  }
  const result = await closeTask(task, {
    task: record.key,
    steps: Object.entries(calls).map(([id, { tool = 'pay' }]) => ({
      step: { id, tool, requires: id === 'paid' ? ['found'] : [] },
      status: 'pending',
    })),
    scope: { values: {} },
    background: { answers: [] },
    ending: { status: 'aborted', reason: { code: 'aborted', message: 'Stop.' } },
    untrusted: false,
  });
  expect(statuses(result)).toEqual({
    found: 'completed',
    paid: 'completed',
    undone: 'compensated',
    doubtful: 'unknown',
    refused: 'failed',
    dropped: 'pending',
  });
  const { snapshot, again } = await rerunSource(store, { of: record.taskId, from: 'dropped' });
  expect([...again].sort()).toEqual(['doubtful', 'dropped', 'refused', 'undone']);
  expect(await task.result(snapshot.scope, 'paid')).toBe('paid');
});
