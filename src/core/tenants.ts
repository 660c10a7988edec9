import type { Reason } from './errors.js';
import type { Usage } from './task.js';

/** What root tasks have spent, each with its sub-agents. */
export interface UsageTotals extends Usage {
  tasks: number;
}

/** What one call of `erase` has removed. */
export interface EraseResult {
  /** Root tasks whose data was in the store. */
  tasks: number;
  /** Runs of Temporal workflows. */
  workflows: number;
  notes: number;
  templates: number;
  /** What is left, each with its remedy. */
  unreached: Reason[];
}

export function sumUsage(parts: UsageTotals[]): UsageTotals {
  const sum = (field: keyof UsageTotals): number => parts.reduce((total, part) => total + (part[field] ?? 0), 0);
  const isStated = (field: keyof UsageTotals): boolean => parts.some((part) => part[field] !== undefined);
  return {
    tasks: sum('tasks'),
    modelCalls: sum('modelCalls'),
    inputTokens: sum('inputTokens'),
    ...(isStated('cachedInputTokens') && { cachedInputTokens: sum('cachedInputTokens') }),
    outputTokens: sum('outputTokens'),
    ...(isStated('cost') && { cost: sum('cost') }),
  };
}
