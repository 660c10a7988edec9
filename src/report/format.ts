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

const unprintable = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Spells out the characters that could steer a terminal or reorder a line, as JSON would write them. */
export function escapeControls(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(unprintable, spelled);
}

/** For values that a person approves: also spells out what takes no room, apart from the joiners that scripts need. */
export function spellInvisible(text: string): string {
  return text.replace(unprintable, spelled).replace(/[^\P{Cf}\u200c\u200d]/gu, spelled);
}

function spelled(character: string): string {
  return character.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** A copy with every text in it made visible. */
export function escapeStrings<T>(value: T): T {
  return JSON.parse(
    JSON.stringify(value, (_key, inner: unknown) => (typeof inner === 'string' ? escapeControls(inner) : inner)),
  );
}

export function escapeLine(text: string): string {
  return escapeControls(text).replace(/\s+/g, ' ').trim();
}

/** `uiUrl` is the front page of the Temporal UI. */
export function uiLinkTo(
  { uiUrl, namespace }: { uiUrl?: string; namespace: string },
  taskId: string,
): string | undefined {
  return uiUrl && `${uiUrl}/namespaces/${encodeURIComponent(namespace)}/workflows/${encodeURIComponent(taskId)}`;
}
