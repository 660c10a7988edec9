import { rule } from './fields.js';
import { isObject } from './json.js';

/** A span, as the headers of W3C Trace Context name it. */
export interface TraceContext {
  traceparent: string;
  tracestate?: string;
}

/** What the standard asks every system to pass on. */
export const maxTracestateChars = 512;

const traceparent = /^00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}$/;

function isTraceContext(value: unknown): boolean {
  if (!isObject(value)) return false;
  const { traceparent: parent, tracestate, ...others } = value;
  const state = tracestate ?? '';
  const hasGoodState = typeof state === 'string' && state.length <= maxTracestateChars;
  return typeof parent === 'string' && traceparent.test(parent) && hasGoodState && Object.keys(others).length === 0;
}

export const traceContext = rule(
  `{ traceparent: "00-TRACE_ID-SPAN_ID-FLAGS" } as in W3C Trace Context, with an optional tracestate of at most ${maxTracestateChars} characters`,
  isTraceContext,
);
