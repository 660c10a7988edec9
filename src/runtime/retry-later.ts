/** Hands an activity back to Temporal, which alone retries. */
export class RetryLater extends Error {
  override readonly name = 'RetryLater';

  constructor(
    message: string,
    /** Milliseconds. Default: the activity's backoff. */
    readonly delay?: number,
  ) {
    super(message);
  }
}
