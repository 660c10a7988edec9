import { isObject } from './json.js';

/** A span, as the headers of W3C Trace Context name it. */
export interface TraceContext {
  traceparent: string;
  tracestate?: string;
}

/** What the standard asks every system to pass on. */
export const maxTracestateChars = 512;

const traceparent = /^00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}$/;

export function isTraceContext(value: unknown): boolean {
  if (!isObject(value)) return false;
  const { traceparent: parent, tracestate, ...others } = value;
  const state = tracestate ?? '';
  const hasGoodState = typeof state === 'string' && state.length <= maxTracestateChars;
  return typeof parent === 'string' && traceparent.test(parent) && hasGoodState && Object.keys(others).length === 0;
}
