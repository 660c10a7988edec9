import { ApplicationFailure } from '@temporalio/common';
import type { Reason } from '../core/errors.js';

/** A result that the Temporal UI is to show as a failure. The workflow takes it, and its time, from the details. */
export class FailedResult extends ApplicationFailure {
  constructor({ code, message }: Reason, result: object) {
    super(message, code, true, [result, Date.now()]);
    this.stack = '';
  }
}

/** Throws the result where `failureIn` finds one. */
export function showingFailure<Result extends object>(
  result: Result,
  failureIn: (result: Result) => Reason | undefined,
): Result {
  const failure = failureIn(result);
  if (failure) throw new FailedResult(failure, result);
  return result;
}
