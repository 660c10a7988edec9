import { YnuoError } from '../../core/errors.js';
import type { AnyObject } from '../../core/json.js';
import type { Principal } from '../../core/task.js';
import { checkRequest } from '../../define/plans/check-request.js';

/** Who makes a request. A session belongs to the principal's ID. */
export interface Caller {
  principal: Principal;
  /** Non-secret data for tools. */
  context?: AnyObject;
}

export type Refusal = undefined | null | false;

/** Without a principal, everyone who was let in would share the same sessions. */
export function checkCaller({ principal, context }: Caller): Caller {
  if (!principal) {
    const remedy = 'Return { principal: { id } }, with an ID of their own for each guest too, or nothing to refuse.';
    throw new YnuoError('invalid_options', `authorize returned no principal. ${remedy}`);
  }
  checkRequest({ goal: 'A message', principal, context });
  return { principal, context };
}
