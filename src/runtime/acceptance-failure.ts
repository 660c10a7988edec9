import type { ForStep } from '../core/contracts/common.js';
import { YnuoError } from '../core/errors.js';
import type { Json } from '../core/json.js';
import { checkAcceptance, rulesOf } from '../platform/expressions/acceptance.js';
import type { TaskContext } from './task-context.js';

/** Why a result fails its step's acceptance rules, worded to follow "The result …". Undefined if it passes. */
export async function acceptanceFailure(task: TaskContext, input: ForStep, result: Json): Promise<string | undefined> {
  const bindings = await task.stepBindings(input);
  bindings.steps.set(input.step.id, result);
  try {
    // The problems quote the rules, which may hold a caller's secret.
    const rules = await task.redactor.mask(rulesOf(input.step, bindings));
    const problems = checkAcceptance(rules, result, await task.redactor.revealer());
    return problems.length > 0 ? `was not accepted: ${problems.join(' ')}` : undefined;
  } catch (error) {
    if (!(error instanceof YnuoError)) throw error;
    return `could not be checked: ${error.message}`;
  }
}
