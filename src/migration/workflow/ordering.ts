import { condition } from '@temporalio/workflow';

/** Far more than it takes for one event to wake, one after the other, all the code that it concerns. */
const roundsOfConditions = 20;

/**
 * Waits until the events that came with this workflow task have been handled. It is for what is no event itself: an
 * update, or the suggestion to continue as new. Temporal may hand those over with earlier events, and apart from them in
 * a replay, or the other way round: https://github.com/temporalio/sdk-rust/issues/1146. Going last gives one order.
 */
export async function letEventsGoFirst(): Promise<void> {
  for (let round = 0; round < roundsOfConditions; round += 1) {
    let checks = 0;
    await condition(() => ++checks > 1);
  }
}
