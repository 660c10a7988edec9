import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { defaultLimits } from '../../src/core/limits.js';
import { closeAgents, loadAgents } from '../../src/define/agents/load-agent.js';
import { openStore } from '../../src/platform/store/store.js';
import { TaskContext } from '../../src/runtime/task-context.js';

/** A task as an activity sees it, on a store of its own unless one is given. */
export async function taskContextFor(agent, record = {}, sharedStore = undefined) {
  const home = mkdtempSync(join(tmpdir(), 'ynuo-test-'));
  const store = sharedStore ?? (await openStore(home));
  const agents = await loadAgents([agent], { taskQueue: 'ynuo' });
  onTestFinished(async () => {
    await closeAgents(agents);
    if (!sharedStore) await store.close();
    rmSync(home, { recursive: true });
  });
  const key = randomUUID();
  const whole = {
    key,
    root: key,
    taskId: `task-${key}`,
    path: '',
    agent: agent.name,
    taskQueue: 'ynuo',
    goal: '',
    inputs: {},
    context: {},
    budgets: [],
    startedAt: Date.now(),
    ...record,
    limits: { ...defaultLimits, ...agent.limits, ...record.limits },
  };
  await store.tasks.put(whole);
  return new TaskContext({ store, agents }, whole, agents.get(agent.name));
}
