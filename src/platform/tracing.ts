// Carries a trace's context between processes, and has spans exported in time.
import { createTraceState, diag, isSpanContextValid, type Span, type SpanContext, trace } from '@opentelemetry/api';
import { maxTracestateChars, type TraceContext } from '../core/trace-context.js';

// Not through the global propagator, which may differ between client and worker, and would put baggage into histories.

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

// The API has no way to flush, but the providers of OpenTelemetry's SDK, and most others, have these methods.

interface Provider {
  getDelegate?(): Provider;
  forceFlush?(): Promise<void>;
  shutdown?(): Promise<void>;
}

const timeouts = { task: 2_000, exit: 5_000 };
/** After a flush that took too long, no task waits for one for this long. */
const cooldown = 60_000;

let running: Promise<void> | undefined;
let next: Promise<void> | undefined;
let slowUntil = 0;
let lastFlushTimedOut = false;

function registeredProvider(): Provider {
  const proxy = trace.getTracerProvider() as Provider;
  return proxy.getDelegate?.() ?? proxy;
}

async function logFailure(run: () => Promise<void> | undefined): Promise<void> {
  try {
    await run();
  } catch (error) {
    diag.warn('Ynuo could not have its spans exported.', error);
  }
}

/** One at a time, because an exporter drops spans once it has too many requests open. */
function flush(): Promise<void> {
  if (running) {
    next ??= running.then(() => {
      next = undefined;
      return flush();
    });
    return next;
  }
  running = logFailure(() => registeredProvider().forceFlush?.()).finally(() => {
    running = undefined;
  });
  return running;
}

async function endsWithin(timeout: number, work: Promise<void>): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, timeout, false);
  });
  return Promise.race([work.then(() => true), late]).finally(() => clearTimeout(timer));
}

/** Has the spans that have ended exported now. A receiver that is slow or down holds up a task only now and then. */
export async function flushSpans(): Promise<void> {
  const flushed = flush();
  if (Date.now() >= slowUntil && !(await endsWithin(timeouts.task, flushed))) slowUntil = Date.now() + cooldown;
}

/** For a worker that has stopped. The provider is its program's, and stays in use. */
export async function flushLastSpans(): Promise<void> {
  lastFlushTimedOut = !(await endsWithin(timeouts.exit, flush()));
}

/** For a process that is about to exit. Unlike a flush, this also waits for batches that are on their way. */
export async function shutDownTracing(): Promise<void> {
  // The exit has already waited its time for this receiver.
  if (lastFlushTimedOut) return;
  const provider = registeredProvider();
  await endsWithin(timeouts.exit, provider.shutdown ? logFailure(() => provider.shutdown?.()) : flush());
}
