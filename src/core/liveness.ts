// A worker's liveness is how long it may be silent and still count as alive. It is its activities' heartbeat timeout.

export const defaultLiveness = 3_500;

/** Temporal Cloud bills each heartbeat, so a long liveness has few: it outlasts one that is lost, and a stall of 3 s. */
export function heartbeatInterval(liveness: number): number {
  return Math.round(Math.max(liveness / 7, (liveness - 3_000) / 2));
}
