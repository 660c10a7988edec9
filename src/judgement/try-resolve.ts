import type { Json } from '../core/json.js';
import { type Bindings, resolveReferences } from '../core/references.js';
import { hasCode } from './consult.js';

/** For callers that have a way on when a reference leads nowhere. */
export function tryResolve(value: Json, bindings: Bindings): { value: Json } | { problem: string } {
  try {
    return { value: resolveReferences(value, bindings) };
  } catch (error) {
    if (hasCode(error, 'bad_reference')) return { problem: error.message };
    throw error;
  }
}
