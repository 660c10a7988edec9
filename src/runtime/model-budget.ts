import { YnuoError } from '../core/errors.js';
import type { ModelConfig } from '../platform/model/config.js';
import type { Reply } from '../platform/model/messages.js';
import { uncachedInput } from '../platform/model/token-counts.js';
import type { TaskContext } from './task-context.js';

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
