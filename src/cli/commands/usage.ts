import { sumUsage, type UsageTotals } from '../../core/tenants.js';
import { type OwnerUsage, usageByOwner } from '../../platform/store/tasks/decisions.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { requireStore } from '../access/store.js';
import { readPeriod } from '../arguments/period.js';
import { tableOf } from '../output/tables.js';

interface Options {
  agent?: string;
  principal?: string;
  since?: string;
  until?: string;
  json?: boolean;
}

const heading = ['PRINCIPAL', 'AGENT', 'TASKS', 'MODEL CALLS', 'INPUT', 'CACHED', 'OUTPUT', 'COST'];

function figuresOf({
  tasks,
  modelCalls,
  inputTokens,
  cachedInputTokens = 0,
  outputTokens,
  cost,
}: UsageTotals): string[] {
  return [...[tasks, modelCalls, inputTokens, cachedInputTokens, outputTokens].map(String), cost?.toFixed(4) ?? ''];
}

function byOwner(a: OwnerUsage, b: OwnerUsage): number {
  return (a.principal ?? '').localeCompare(b.principal ?? '') || a.agent.localeCompare(b.agent);
}

export async function usage(options: Options): Promise<void> {
  const filter = { principal: options.principal, agent: options.agent, ...readPeriod(options) };
  const groups = (await usageByOwner((await requireStore()).db, filter)).sort(byOwner);
  const total = sumUsage(groups);
  if (options.json) return printJson({ ...total, groups });
  if (groups.length === 0) return note('There are no such tasks.');
  const rows = groups.map((group) => [group.principal ?? '', group.agent, ...figuresOf(group)]);
  await print(tableOf([heading, ...rows, ...(rows.length > 1 ? [['TOTAL', '', ...figuresOf(total)]] : [])]));
}
