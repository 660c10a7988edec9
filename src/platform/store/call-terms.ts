// A request's schema and rules, kept beside the log so that a console needs no agent's definition.
import type { CallTerms } from '../../core/contracts/console.js';
import type { Value } from '../../core/contracts/values.js';
import type { Json } from '../../core/json.js';
import type { EventOwner } from './events.js';
import { findKeptValue, keepValue } from './kept-values.js';
import type { Store } from './store.js';

export async function keepTerms(
  store: Store,
  { root, taskId }: EventOwner,
  kind: string,
  requestId: string,
  terms: CallTerms,
): Promise<void> {
  const saved = await store.artifacts.save(root, terms);
  await keepValue(store.db, { root, taskId, path: '' }, `${kind}:${requestId}`, saved as Json);
}

export async function findTerms(
  store: Store,
  root: string,
  kind: string,
  requestId: string,
): Promise<CallTerms | undefined> {
  const saved = await findKeptValue(store.db, { root, path: '' }, `${kind}:${requestId}`);
  // A copy, since the artifacts have a cache.
  return saved ? (structuredClone(await store.artifacts.load(saved as Value)) as unknown as CallTerms) : undefined;
}
