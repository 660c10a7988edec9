import type { Store } from '../store/store.js';
import type { Original } from './restore.js';
import { vaultOf } from './vault.js';

/** What these placeholders stand for, as far as a caller or approver may see it. A known credential never leaves. */
export async function originalsForReader(
  store: Store,
  root: string,
  placeholders: string[],
): Promise<[placeholder: string, Original][]> {
  const { byPlaceholder } = await vaultOf(store.db, (await store.tasks.get(root))?.vault ?? root).refresh();
  return placeholders.flatMap((placeholder): [string, Original][] => {
    const masked = byPlaceholder.get(placeholder);
    if (!masked || masked.class === 'known' || masked.class === 'unclassed') return [];
    const { value, isNumber, spelling } = masked;
    return [[placeholder, { value, isNumber, spelling }]];
  });
}
