// The commands for halts, keys and caps.
import type { YnuoClient } from '../../client/index.js';
import type { HaltScope } from '../../core/contracts/controls.js';
import { messageOf, YnuoError } from '../../core/errors.js';
import { defaultTaskQueue } from '../../core/names.js';
import { quote, suggest } from '../../core/suggest.js';
import { withTeams } from '../../define/agents/define-agent.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';
import { connectExisting } from '../access/connect.js';
import { readValue } from '../arguments/values.js';
import { commandLine } from '../output/command-line.js';
import { describeHalts, describeReservations, describeScope } from '../output/tables.js';
import { type ConfigOption, findConfig } from '../project/config.js';
import { withMemberQueues } from '../project/queues.js';

type Options<Own = object> = ConfigOption & { taskQueue?: string; json?: boolean } & Own;
/** Who has decided, and why. */
type Decision<Own = object> = Options<Own> & { by: string; reason?: string };

async function clientFor(options: Options): Promise<YnuoClient> {
  return (await connectExisting(options, options.taskQueue)).ynuo;
}

export async function halt(options: Decision<HaltScope & { reason: string }>): Promise<void> {
  const { agent, tool, principal, reason, by, taskQueue } = options;
  const made = await (await clientFor(options)).halt({ agent, tool, principal, reason, by });
  await (options.json ? printJson(made) : print(made.id));
  const lift = commandLine('lift', made.id, ...(taskQueue ? ['--task-queue', taskQueue] : []));
  note(`Halted ${describeScope(made)}. Calls in flight will finish. To go on: ${lift}`);
  // Only now, since tool sources can be slow to start, and the workers may have another config.
  const warnings = await findUnknownNames(options).catch((error) => [
    `The names could not be checked. ${messageOf(error)}`,
  ]);
  for (const warning of warnings) note(`Warning: ${oneLine(warning)}`);
}

export async function lift(id: string, options: Decision): Promise<void> {
  const ynuo = await clientFor(options);
  await ynuo.lift(id, { by: options.by, reason: options.reason });
  const { length } = await ynuo.halts();
  note(`Lifted ${oneLine(id)}.${length > 0 ? ` Halts that are still in force: ${length}.` : ''}`);
}

export async function halts(options: Options): Promise<void> {
  const all = await (await clientFor(options)).halts();
  if (options.json) await printJson(all);
  else if (all.length > 0) await print(describeHalts(all));
  else note('No halt is in force.');
}

export async function reservations(
  options: Options<Partial<Record<'tool' | 'key' | 'cap' | 'by', string>>>,
): Promise<void> {
  const { tool, key, cap, by } = options;
  const given = Object.entries({ tool, key, cap, by }).flatMap(([name, text]) => (text === undefined ? [] : name));
  if (!['', 'tool,key', 'cap', 'cap,by'].includes(given.join()))
    throw new YnuoError('bad_usage', 'Give --tool and --key, or --cap with its --by if it has one, or no filter.');
  const ofKey = tool === undefined ? undefined : { tool, key: readValue(key ?? '') };
  const ofCap = cap === undefined ? undefined : { cap, by: by && readValue(by) };
  const found = await (await clientFor(options)).reservations(ofKey ?? ofCap);
  if (options.json) await printJson(found);
  else if (found.caps.length + found.writes.length > 0) await print(describeReservations(found));
  else if (ofKey) note('No write holds this key.');
  else if (ofCap) note('Nothing counts toward this cap. Check its name and --by.');
  else note('No cap is used, and no key is in doubt.');
}

export async function settle(requestId: string, outcome: string, options: Decision): Promise<void> {
  if (outcome !== 'happened' && outcome !== 'absent')
    throw new YnuoError('bad_usage', `The outcome must be happened or absent, not ${quote(outcome)}.`);
  await (await clientFor(options)).settle(requestId, { outcome, by: options.by, reason: options.reason });
  note(`Settled ${oneLine(requestId)} as ${outcome}.`);
}

export async function free(options: Decision<{ tool: string; key: string }>): Promise<void> {
  const { tool, key, by, reason } = options;
  await (await clientFor(options)).free({ tool, key: readValue(key), by, reason });
  note('Freed the key. The earlier write stays in force, and still counts toward its caps.');
}

/** A warning for each name of a halt that the config lacks, since a misspelled halt holds nothing. */
async function findUnknownNames({ agent, tool, ...options }: HaltScope & ConfigOption): Promise<string[]> {
  const { agents } = (await findConfig(options)) ?? {};
  if (!agents) return [];
  const everyone = withTeams(agents);
  const names = everyone.map(({ name }) => name);
  if (agent !== undefined && !names.includes(agent)) return [describeUnknown('agent', agent, names)];
  if (tool === undefined) return [];
  const held = withTeams(everyone.filter(({ name }) => name === (agent ?? name))).map(({ name }) => name);
  // Loaded only now, since a halt is urgent.
  const { closeAgents, loadAgents } = await import('../../define/agents/load-agent.js');
  const tools = new Set<string>();
  for (const [taskQueue, served] of withMemberQueues(agents, defaultTaskQueue)) {
    const loaded = await loadAgents(served, { taskQueue, allowUnavailable: true });
    await closeAgents(loaded);
    for (const name of held) for (const own of loaded.get(name)?.tools.keys() ?? []) tools.add(own);
  }
  return tools.has(tool)
    ? []
    : [describeUnknown(agent === undefined ? 'tool' : `tool of ${agent} named`, tool, [...tools])];
}

function describeUnknown(what: string, name: string, known: string[]): string {
  return `The config has no ${what} ${quote(name)}, so this halt may hold nothing.${suggest(name, known)}`;
}
