import { defaultTaskQueue } from '../../core/names.js';
import type { Agent } from '../../define/agents/agent.js';
import { checkAgents, withTeams } from '../../define/agents/define-agent.js';
import type { ModelConfig } from '../../platform/model/config.js';
import { scrub } from '../../platform/redaction/scrub.js';
import { minSecretLength } from '../../platform/redaction/spans.js';
import { note, print, printJson, setStatusLine } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';
import { pluralise } from '../../report/format.js';
import { readContext } from '../arguments/request.js';
import { type Finding, ok, runCheck, skipped } from '../doctor/finding.js';
import { checkModel, findModels } from '../doctor/models.js';
import { checkAgentsAndSources, checkSettings, checkStore, checkTemporal } from '../doctor/setup.js';
import { type ConfigOption, loadConfig } from '../project/config.js';
import { surviveStrayErrors } from '../running/stray-errors.js';

interface Options extends ConfigOption {
  context?: string[];
  fullWindow?: boolean;
  taskQueue?: string;
  json?: boolean;
}

export async function doctor(options: Options): Promise<number> {
  const { taskQueue = defaultTaskQueue, fullWindow = false } = options;
  const context = options.context && readContext(options.context);
  let agents: Agent[] = [];
  const config = await runCheck('Config', async () => {
    const listed = (await loadConfig(options)).agents;
    checkAgents(listed);
    agents = withTeams(listed);
    return ok(`It has ${pluralise(agents.length, 'agent')}: ${agents.map(({ name }) => name).join(', ')}.`);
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
  const summary = `\n${pluralise(count('failed'), 'failure')} and ${pluralise(count('warning'), 'warning')}.`;
  await (options.json ? printJson({ ok: count('failed') === 0, checks: findings }) : print(summary));
  return count('failed') > 0 ? 1 : 0;
}

function describe({ status, check, message }: Finding): string {
  return `${status.padEnd(8)} ${oneLine(check)}: ${message.replaceAll('\n', `\n${' '.repeat(9)}`)}`;
}

/** Blanks what `scrub` does, and the config's own secrets, which a server may quote in an error. */
function scrubberFor(agents: Agent[], models: ModelConfig[]): (text: string) => string {
  const values = [...agents.flatMap(({ redact }) => redact?.secrets ?? []), ...models.flatMap(credentialsOf)];
  const secrets = values
    // A server may quote a header's token without its "Bearer".
    .flatMap((value) => [value, value.replace(/^(bearer|basic|token) +/i, '')])
    .filter((value) => value.length >= minSecretLength)
    .sort((a, b) => b.length - a.length);
  return (text) => scrub(secrets.reduce((rest, secret) => rest.replaceAll(secret, '[REDACTED]'), text));
}

/** A stand-in key that is a plain word, such as "ollama", would blank parts of the advice. */
function credentialsOf({ apiKey, headers = {}, baseURL = process.env.OPENAI_BASE_URL ?? '' }: ModelConfig): string[] {
  const query = URL.canParse(baseURL) ? [...new URL(baseURL).searchParams.values()] : [];
  const values = [...(typeof apiKey === 'string' ? [apiKey] : []), ...Object.values(headers), ...query];
  return values.filter((value) => !/^[a-z]{1,11}$/.test(value));
}
