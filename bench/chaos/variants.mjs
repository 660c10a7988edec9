/** Of one attempt. It outlasts the 3.5 s in which, by default, a worker is found dead, so `reconcile` is asked too early at first. */
export const toolTimeout = 5_000;

/** `enforces` is what the service does against repeats, and `faults` how many a full run injects. */
export const variants = {
  deduplicate: { signal: 'SIGKILL', delivery: 'at-least-once', enforces: 'request ID', faults: 250 },
  reconcile: { signal: 'SIGKILL', delivery: 'at-most-once', faults: 250 },
  'stall-request-id': { signal: 'SIGSTOP', delivery: 'at-least-once', enforces: 'request ID', faults: 10 },
  'stall-deadline': { signal: 'SIGSTOP', delivery: 'at-most-once', enforces: 'deadline', faults: 10 },
  control: { signal: 'SIGKILL', delivery: 'at-least-once', faults: 10, mustDouble: true },
};

/** A variant's own agent has no model, so that nothing repairs or rewords its plans. */
export const chatAgentOf = (variant) => `${variant}-chat`;
