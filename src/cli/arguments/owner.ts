import { YnuoError } from '../../core/errors.js';
import { quote, suggest } from '../../core/suggest.js';
import type { Owner } from '../../platform/store/owners.js';
import { oneLine } from '../../platform/terminal/text.js';

export interface OwnerOptions {
  agent?: string;
  principal?: string;
}

export function matchesOwner(
  owner: Owner,
  { agent = owner.agent, principal = owner.principal }: OwnerOptions,
): boolean {
  return owner.agent === agent && owner.principal === principal;
}

export function describeOwner({ agent, principal, context }: Owner): string {
  if (context !== undefined) return oneLine(`${agent} in context ${context.slice(0, 8)}`);
  return oneLine(principal === undefined ? agent : `${agent} for ${principal}`);
}

export function checkAction(command: string, action: string, actions: string[]): void {
  if (actions.includes(action)) return;
  throw new YnuoError('bad_usage', `"ynuo ${command}" has no action ${quote(action)}.${suggest(action, actions)}`);
}
