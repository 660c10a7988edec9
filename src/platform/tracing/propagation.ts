// Not through the global propagator, which may differ between client and worker, and would put baggage into histories.
import { createTraceState, isSpanContextValid, type Span, type SpanContext, trace } from '@opentelemetry/api';
import { maxTracestateChars, type TraceContext } from '../../core/trace-context.js';

export function traceContextOf(span: Span | undefined): TraceContext | undefined {
  const ids = span?.spanContext();
  if (!ids || !isSpanContextValid(ids)) return undefined;
  const flags = (ids.traceFlags & 0xff).toString(16).padStart(2, '0');
  const tracestate = ids.traceState?.serialize();
  return {
    traceparent: `00-${ids.traceId}-${ids.spanId}-${flags}`.toLowerCase(),
    ...(tracestate && tracestate.length <= maxTracestateChars && { tracestate }),
  };
}

/** The span in which the calling code runs. There is none without a provider. */
export function activeTraceContext(): TraceContext | undefined {
  return traceContextOf(trace.getActiveSpan());
}

export function spanContextOf({ traceparent, tracestate }: TraceContext): SpanContext {
  const [, traceId = '', spanId = '', flags = ''] = traceparent.split('-');
  const traceState = tracestate ? createTraceState(tracestate) : undefined;
  return { traceId, spanId, traceFlags: Number.parseInt(flags, 16), traceState, isRemote: true };
}
