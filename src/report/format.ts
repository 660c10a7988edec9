// The page and the terminal share this, so it uses nothing of the browser's or of Node's.

import type { Origin } from '../core/task.js';
import type { RoleUsage } from './types.js';

export function duration(milliseconds: number): string {
  const seconds = Math.round(milliseconds / 1_000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (milliseconds < 999.5) return `${Math.max(0, Math.round(milliseconds))}ms`;
  if (milliseconds < 59_950) return `${(milliseconds / 1_000).toFixed(1)}s`;
  if (hours === 0) return `${minutes}m ${seconds % 60}s`;
  return hours < 24 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

export function formatNumber(value: number): string {
  return value.toLocaleString('en-US');
}

export function price(cost: number): string {
  return cost.toLocaleString('en-US', cost < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 });
}

export function pluralise(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function totalUsage(role: string, parts: Omit<RoleUsage, 'role'>[]): RoleUsage {
  const sum = (field: Exclude<keyof RoleUsage, 'role'>): number =>
    parts.reduce((soFar, part) => soFar + (part[field] ?? 0), 0);
  return {
    role,
    decisions: sum('decisions'),
    modelCalls: sum('modelCalls'),
    inputTokens: sum('inputTokens'),
    outputTokens: sum('outputTokens'),
    cost: parts.some(({ cost }) => cost !== undefined) ? sum('cost') : undefined,
    latencyMs: sum('latencyMs'),
  };
}

/** Whether a path leads through this step, or through one of its items. */
export function isUnder(path: string, step: string): boolean {
  return path.startsWith(`${step}/`) || path.startsWith(`${step}[`);
}

export function withItem(step: string, item?: number): string {
  return item === undefined ? step : `${step}[${item}]`;
}

/** Where a call's values came from. */
export function describeSources(origins: Origin[]): string {
  const describe = ({ argument = 'the call', from, untrusted }: Origin): string =>
    `${argument} from ${from}${untrusted ? ` (untrusted: ${untrusted.join(', ')})` : ''}`;
  return `Sources: ${origins.map(describe).join('; ')}`;
}
