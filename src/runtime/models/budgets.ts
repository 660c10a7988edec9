import { randomUUID } from 'node:crypto';
import type { ModelCap } from '../../core/contracts/orders.js';
import { toMilliseconds } from '../../core/durations.js';
import { YnuoError } from '../../core/errors.js';
import { quote } from '../../core/suggest.js';
import type { Agent } from '../../define/agents/agent.js';
import { capScope, readKey } from '../../platform/digest.js';
import type { ModelConfig } from '../../platform/model/config.js';
import type { Billed, ModelRequest, Reply } from '../../platform/model/messages.js';
import { tokensOf } from '../../platform/model/tokens.js';
import { uncachedInput } from '../../platform/model/usage.js';
import { withLock } from '../../platform/store/database/dialect.js';
import { findConflict, type Limit, reserve } from '../../platform/store/effects/reservations.js';
import { callRule } from '../../platform/user-code.js';
import { retryDuringOutage } from '../retries.js';
import type { TaskContext } from '../task-context.js';

/** Throws where the task, or a task above it, has spent what it may. */
export async function checkBudgets(task: TaskContext, models: ModelConfig[]): Promise<void> {
  const unpriced = models.find((model) => !model.prices);
  for (const { path, maxTokens, maxCost } of task.record.budgets) {
    if (maxTokens === undefined && maxCost === undefined) continue;
    if (maxCost !== undefined && unpriced) {
      throw new YnuoError(
        'max_cost',
        `maxCost can't be kept, because the model "${unpriced.name}" states no prices. Give it prices: { input, output } per million tokens, or use maxTokens.`,
      );
    }
    const { inputTokens, outputTokens, cost = 0 } = await task.store.decisions.usage(task.record.root, path);
    const tokens = inputTokens + outputTokens;
    if (maxTokens !== undefined && tokens >= maxTokens) {
      throw new YnuoError(
        'max_tokens',
        `The task has used ${tokens} tokens, and maxTokens is ${maxTokens}. Raise it to let the task go further.`,
      );
    }
    if (maxCost !== undefined && cost >= maxCost) {
      throw new YnuoError(
        'max_cost',
        `The task has cost ${Number(cost.toPrecision(4))}, and maxCost is ${maxCost}. Raise it to let the task go further.`,
      );
    }
  }
}

export function costOf({ prices }: ModelConfig, { usage, cache }: Pick<Reply, 'usage' | 'cache'>): number | undefined {
  if (!prices) return undefined;
  const { input, output, cachedInput = input, cacheWrite = input } = prices;
  const { read = 0, written = 0 } = cache ?? {};
  const forInput = uncachedInput({ usage, cache }) * input + read * cachedInput + written * cacheWrite;
  return (forInput + usage.output * output) / 1_000_000;
}

// An agent's caps on what its models take, across tasks. A request reserves its input, and its reply puts the bill in place.

const units = Object.entries({ d: 86_400_000, h: 3_600_000, m: 60_000, s: 1_000, ms: 1 });

export function describePeriod(per: number | undefined): string {
  const [unit, length] = units.find(([, one]) => (per ?? 0) % one === 0) ?? ['ms', 1];
  return per === undefined ? ' in all' : ` in ${per / length}${unit}`;
}

export async function capsOf({ record }: TaskContext, { name: agent, caps = [] }: Agent): Promise<ModelCap[]> {
  const resolved: ModelCap[] = [];
  for (const cap of caps) {
    const { name, maxCost, maxTokens = 0, per } = cap;
    const owner = structuredClone({ principal: record.principal, context: record.context });
    const rule = `the "by" function of the cap ${quote(name)} of the agent ${quote(agent)}`;
    const by = cap.by && (await callRule(rule, async () => readKey(await cap.by?.(owner))));
    const limit =
      maxCost === undefined ? ({ unit: 'tokens', max: maxTokens } as const) : ({ unit: 'cost', max: maxCost } as const);
    resolved.push({ scope: capScope(name, by), name, ...limit, per: per ? toMilliseconds(per) : undefined });
  }
  return resolved;
}

/** Those of the task's agent and of each controller above it. */
async function capsOver(task: TaskContext): Promise<ModelCap[]> {
  const { record, runtime } = task;
  const caps: ModelCap[] = [];
  for (const [depth, { agent }] of [...(await task.controllers()), record].entries()) {
    const definition = runtime.agents.get(agent)?.definition;
    caps.push(...(definition ? await capsOf(task, definition) : (record.order?.controllers?.[depth]?.caps ?? [])));
  }
  return [...new Map(caps.map((cap) => [cap.scope, cap])).values()];
}

/** Runs a model request, which tells `bill` of each reply that is paid for. Throws `cap_exceeded` where nothing is left. */
export async function withinCaps<T>(
  task: TaskContext,
  { models, request }: { models: ModelConfig[]; request: ModelRequest },
  run: (bill: (model: ModelConfig, billed: Billed) => void) => Promise<T>,
): Promise<T> {
  const caps = await capsOver(task);
  if (caps.length === 0) return run(() => {});
  const unpriced = models.find(({ prices }) => !prices);
  const priced = caps.find(({ unit }) => unit === 'cost');
  if (unpriced && priced)
    throw new YnuoError(
      'rule_failed',
      `The cap ${quote(priced.name)} can't be kept, because the model "${unpriced.name}" states no prices. Give it prices: { input, output } per million tokens, or use maxTokens.`,
    );

  const { store } = task;
  const id = `model-${randomUUID()}`;
  const limitsFor = (bills: [ModelConfig, Billed][]): Limit[] =>
    caps.map(({ scope, name, unit, max, per }) => {
      const amounts = bills.map(([model, billed]) =>
        unit === 'cost' ? (costOf(model, billed) ?? 0) : billed.usage.input + billed.usage.output,
      );
      return { scope, cap: name, max, per, isEstimate: true, amount: amounts.reduce((sum, one) => sum + one, 0) };
    });
  const input = tokensOf(JSON.stringify([request.messages.map(({ content }) => content), request.tools]));
  const limits = limitsFor([[models[0] as ModelConfig, { usage: { input, output: 0 } }]]);
  const conflict = task.isDryRun
    ? await findConflict(store.db, id, limits)
    : await withLock(store.db, id, (db) => reserve(db, id, limits, { limits, isNew: true, now: task.now() }));
  if (conflict) {
    const { cap = '', max, per } = conflict.limit;
    throw new YnuoError(
      'cap_exceeded',
      `No model was asked, because the cap ${quote(cap)} is used up. It allows ${max}${describePeriod(per)}.`,
    );
  }
  if (task.isDryRun) return run(() => {});
  const bills: [ModelConfig, Billed][] = [];
  try {
    return await run((...bill) => void bills.push(bill));
  } finally {
    const shares = bills.length > 0 ? limitsFor(bills) : [];
    await retryDuringOutage(store, task.signal, () =>
      withLock(store.db, id, (db) => reserve(db, id, shares, { now: task.now() })),
    );
  }
}
