import { ApplicationFailure } from '@temporalio/common';
import type { MayFail } from '../core/contracts/common.js';
import type { Reason } from '../core/errors.js';

/** A result that the Temporal UI is to show as a failure. The workflow takes it from the details. */
export class FailedResult extends ApplicationFailure {
  constructor({ code, message }: Reason, result: object) {
    super(message, code, true, [result]);
    this.stack = '';
  }
}

/** Throws the result where `failureIn` finds one. */
export function showingFailure<Result extends object>(
  { readsFailures }: MayFail,
  result: Result,
  failureIn: (result: Result) => Reason | undefined,
): Result {
  const failure = readsFailures && failureIn(result);
  if (failure) throw new FailedResult(failure, result);
  return result;
}
