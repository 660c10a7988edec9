import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { YnuoError } from '../../core/errors.js';
import { quote, suggest } from '../../core/suggest.js';
import { homeFolder } from '../../server/settings.js';
import type { Owner } from '../../store/memory-tables.js';
import { openStore, type Store } from '../../store/store.js';
import { oneLine } from './terminal.js';

export interface OwnerOptions {
  agent?: string;
  principal?: string;
}

/** Nothing where no task has run here: looking must not leave a data folder behind. */
export async function existingStore(): Promise<Store | undefined> {
  return existsSync(join(homeFolder(), 'ynuo.db')) ? openStore(homeFolder()) : undefined;
}

export function isChosen(owner: Owner, { agent = owner.agent, principal = owner.principal }: OwnerOptions): boolean {
  return owner.agent === agent && owner.principal === principal;
}

export function describeOwner({ agent, principal }: Owner): string {
  return oneLine(principal === undefined ? agent : `${agent} for ${principal}`);
}

export function checkAction(command: string, action: string, actions: string[]): void {
  if (actions.includes(action)) return;
  throw new YnuoError('bad_usage', `"ynuo ${command}" has no action ${quote(action)}.${suggest(action, actions)}`);
}
