import { defaultTaskQueue } from '../../core/names.js';
import type { Agent } from '../../define/agents/agent.js';
import { checkAgents } from '../../define/agents/check-agents.js';
import { note, print, printJson, setStatusLine } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';
import { readContext } from '../arguments/request.js';
import { checkAgentsAndSources } from '../doctor/agents.js';
import { findModels } from '../doctor/find-models.js';
import { counted, type Finding, ok, runCheck, skipped } from '../doctor/finding.js';
import { checkModel } from '../doctor/models.js';
import { scrubberFor } from '../doctor/secrets.js';
import { checkSettings, checkStore, checkTemporal } from '../doctor/services.js';
import { type ConfigOption, loadConfig } from '../project/config.js';
import { surviveStrayErrors } from '../running/stray-errors.js';

interface Options extends ConfigOption {
  context?: string[];
  fullWindow?: boolean;
  taskQueue?: string;
  json?: boolean;
}

export default async function doctor(options: Options): Promise<number> {
  const { taskQueue = defaultTaskQueue, fullWindow = false } = options;
  const context = options.context && readContext(options.context);
  let agents: Agent[] = [];
  const config = await runCheck('Config', async () => {
    const listed = (await loadConfig(options)).agents;
    checkAgents(listed);
    agents = withTeams(listed);
    return ok(`It has ${counted(agents.length, 'agent')}: ${agents.map(({ name }) => name).join(', ')}.`);
  });
  // Without a config, the environment may still name a model.
  const { models, findings: unknownModels } = findModels(agents.length > 0 ? agents : [{ name: '' }], context);
  const scrub = scrubberFor(
    agents,
    models.map((model) => model.config),
  );
  surviveStrayErrors((message) => note(`error: ${oneLine(scrub(message))}`));

  // All run at once, and are shown in this order.
  const checks = [
    config,
    runCheck('Settings', checkSettings),
    runCheck('Temporal', () => checkTemporal(taskQueue)),
    runCheck('Store', checkStore),
    ...checkAgentsAndSources(agents),
    agents.length > 0 ? unknownModels : { check: 'Agents', ...skipped('Their tools and models need the config.') },
    ...models.map((model) => checkModel(model, fullWindow)),
  ];
  const findings: Finding[] = [];
  for (const check of checks) {
    setStatusLine('Checking…');
    for (const found of [await check].flat()) {
      const finding = { ...found, check: scrub(found.check), message: scrub(found.message) };
      findings.push(finding);
      if (!options.json) await print(describe(finding));
    }
  }

  const count = (status: Finding['status']): number => findings.filter((found) => found.status === status).length;
  const summary = `\n${counted(count('failed'), 'failure')} and ${counted(count('warning'), 'warning')}.`;
  await (options.json ? printJson({ ok: count('failed') === 0, checks: findings }) : print(summary));
  return count('failed') > 0 ? 1 : 0;
}

function withTeams(agents: Agent[]): Agent[] {
  const everyone = new Set(agents);
  for (const agent of everyone) for (const member of agent.team ?? []) everyone.add(member);
  return [...everyone];
}

function describe({ status, check, message }: Finding): string {
  return `${status.padEnd(8)} ${oneLine(check)}: ${message.replaceAll('\n', `\n${' '.repeat(9)}`)}`;
}
