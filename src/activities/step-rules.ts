import { checkAcceptance } from '../core/acceptance.js';
import type { Json } from '../core/json.js';
import type { Step } from '../core/plan.js';

/** Says how a result breaks its step's acceptance rules, as the end of a sentence about the result. */
export function breaches({ acceptance }: Step, result: Json): string | undefined {
  const problems = checkAcceptance(acceptance, result);
  return problems.length > 0 ? `was not accepted: ${problems.join(' ')}` : undefined;
}
