// A dry run beside the scenario's task, and a replay of that task afterwards.
import { loadForRehearsal, withoutResources } from '../../dist/rehearsal/agents.js';
import { replay } from '../../dist/rehearsal/replay.js';
import { agentsOf } from '../scenarios/agents.mjs';
import { allSteps, callsOf, jobOf } from '../scenarios/steps.mjs';
import { agentName } from '../scenarios/tools.mjs';
import { wait } from './clock.mjs';
import { modelOf } from './model.mjs';

/** Its reads may start jobs whose events nobody sends. */
const patience = 120_000;

export const toolsUsedBy = (scenario) => [
  ...new Set(['put', ...allSteps(scenario).flatMap((step) => callsOf(step).map(({ tool }) => tool))]),
];

/** It has the task's keys and amounts, so the task's own checks show any that it reserves. */
export async function playDryRun({ client, dryRun, run }) {
  const { scenario } = dryRun;
  const { approvePlan, untrusted } = scenario;
  const request = { agent: agentName(scenario), ...jobOf(scenario), approvePlan, untrusted, ...run.tenant };
  const task = await client.start({ ...request, context: { run: dryRun.id }, dryRun: true });
  const result = await Promise.race([task.result({ onWarning() {} }), wait(patience)]);
  return { effects: result?.effects ?? [], calls: dryRun.record.calls };
}

export async function playReplay({ store, run }) {
  const { scenario } = run;
  const found = await store.tasks.find(run.id);
  if (!found || !run.record.result) return undefined;
  const calls = [];
  const worker = { release: 'first', rules: scenario.rules, lateness: 90_000, post: (call) => calls.push(call) };
  const model = modelOf(run, { pass: async () => calls.push({ action: 'model' }) });
  const agents = await loadForRehearsal(agentsOf(scenario.timeout, toolsUsedBy(scenario), { ...worker, model }));
  const options = { store, agents: withoutResources(agents), budget: { maxTokens: 0 }, parallel: 1 };
  return { calls, report: await replay({ ...options, tasks: [found.record] }) };
}
