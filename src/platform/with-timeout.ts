/** Fires with `signal`, or after so many milliseconds. */
export function withTimeout(signal: AbortSignal | undefined, milliseconds: number): AbortSignal {
  const timeout = AbortSignal.timeout(milliseconds);
  // Node 20 collects a timeout that only `AbortSignal.any` refers to, and it then never fires. A listener keeps it.
  timeout.addEventListener('abort', () => {}, { once: true });
  return signal ? AbortSignal.any([signal, timeout]) : timeout;
}
