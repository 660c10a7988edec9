// Workers tell by their leases whether another is alive. Temporal's heartbeats, which its Cloud bills, are the backstop.

/** How long a worker's lease may stand still before the worker counts as dead. */
export const defaultLiveness = 2_000;

/** Temporal takes an activity back after this long without a heartbeat. A worker may be blocked for as long. */
export const maxSilence = 45_000;

export function heartbeatInterval(heartbeatTimeout: number): number {
  return Math.round(Math.max(heartbeatTimeout / 7, heartbeatTimeout - 12_000));
}
