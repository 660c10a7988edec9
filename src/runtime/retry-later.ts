/** Thrown to have Temporal retry the activity, so that no activity needs a retry loop of its own. */
export class RetryLater extends Error {
  override readonly name = 'RetryLater';

  constructor(
    message: string,
    /** Milliseconds. Default: the activity's backoff. */
    readonly delay?: number,
    /** Of the failure that Temporal shows. */
    readonly type = 'retry',
  ) {
    super(message);
  }
}
