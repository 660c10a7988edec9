// The four things that the driver needs of Temporal's SDK, and that its public API lacks. A test guards each.
import { getActivator } from '@temporalio/workflow/lib/global-attributes';

/** Far above the number of activities that one run can have. */
const firstOwnNumber = 1_000_000_000;

/**
 * Starts a local activity under a number of its own. A marker is matched by that number, and the SDK would draw it from
 * the count of all activities, which depends on how the events were grouped when the clock was started.
 */
export function outsideSequence<T>(number: number, start: () => T): T {
  const { nextSeqs } = getActivator();
  const { activity } = nextSeqs;
  nextSeqs.activity = firstOwnNumber + number;
  try {
    return start();
  } finally {
    nextSeqs.activity = activity;
  }
}

/**
 * The SDK accepts an update before it hands over the results that came with it, but a query may have brought those
 * results in earlier. With the answers to updates last, the commands have one order in both cases.
 */
export function answerUpdatesLast(): void {
  getActivator().interceptors.internals.push({
    concludeActivation: ({ commands }, next) =>
      next({
        commands: [
          ...commands.filter(({ updateResponse }) => !updateResponse),
          ...commands.filter(({ updateResponse }) => updateResponse),
        ],
      }),
  });
}

/** Returns a check that is true once after each reset, of which the SDK tells a workflow only by a new seed. */
export function watchForReset(): () => boolean {
  let seen = getActivator().randomnessSeed;
  return () => {
    const earlier = seen;
    seen = getActivator().randomnessSeed;
    return seen !== earlier;
  };
}

/** The details are then worked out when the Temporal UI asks for them, and not after each step of a long plan. */
export function serveDetails(details: () => string): void {
  Object.defineProperty(getActivator(), 'currentDetails', { get: details, set() {} });
}
